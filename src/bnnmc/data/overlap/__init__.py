"""Finding the rows of a table that a model already has, since an update may repeat earlier data."""
