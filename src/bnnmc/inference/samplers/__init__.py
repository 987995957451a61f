"""The samplers that a user chooses from, one to a file."""
