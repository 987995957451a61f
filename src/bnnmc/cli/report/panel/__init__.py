"""The what-if panel's data: plain tables, for the scripts in templates/panel/ to evaluate."""
