"""The model file: its schema, its migrations, and writing it safely."""
