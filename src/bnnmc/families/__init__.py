"""The kinds of observation, one to a file."""
