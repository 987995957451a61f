"""Where a network's weights lie, and their priors."""
