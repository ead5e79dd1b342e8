"""Better models from an unlabelled recording."""
