"""Reading text files and workbooks, however untidy, into the rows that a model takes."""
