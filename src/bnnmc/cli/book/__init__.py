"""The lab book: a workbook with a sheet of runs and a sheet of settings."""
