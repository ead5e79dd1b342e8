"""Model folders: a card that says what the weights are, and the weights."""
