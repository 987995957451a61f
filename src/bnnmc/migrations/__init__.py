"""From what earlier releases stored to what this one does, a file for each format."""
