"""Many recordings, spread over Dask."""
