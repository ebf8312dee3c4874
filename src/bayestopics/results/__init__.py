"""A fit as a value, the tables and displays that follow from it, and its files."""
