"""The user's table and settings: checks, the kinds of column, and scaling."""
