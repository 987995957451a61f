"""From cells, one for each of the user's columns, to the inputs of a network."""
