"""Writing results: files, bags and pictures."""
