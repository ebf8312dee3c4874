"""Making a model from an earlier one: refits, continuations, updates, streams and edits."""
