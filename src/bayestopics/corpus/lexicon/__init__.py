"""What counts as a word: the `Recipe` that a corpus keeps, and the rules behind it."""
