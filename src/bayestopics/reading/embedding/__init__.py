"""Sentence embeddings: from an encoder on this machine, or the user's own."""
