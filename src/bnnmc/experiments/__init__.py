"""A campaign of experiments: the first design, the next runs, and what to make in the end."""
