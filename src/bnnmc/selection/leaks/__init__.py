"""Ways in which a test can flatter a model, found from the rows themselves."""
