"""The one parser of what people write in a table, whether it comes as a frame or from a file.

Its functions take a column, and say by position which rows they could not read. Their callers name
the place: a row of X, or a line of a file.
"""
