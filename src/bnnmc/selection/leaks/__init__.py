"""Detection of leakage between training and test rows, from the data alone."""
