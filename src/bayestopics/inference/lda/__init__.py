"""A file for each method of fitting LDA, and what they share."""
