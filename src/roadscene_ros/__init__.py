"""What the nodes share: parameters, inputs, diagnostics, the player, and starting them all."""
