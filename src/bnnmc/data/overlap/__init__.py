"""Which rows of a table a model already has, since people hand over a whole, growing lab book."""
