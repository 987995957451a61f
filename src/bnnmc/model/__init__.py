"""One posterior, frozen: a sum of terms, their weights' prior, a family and the training rows."""
