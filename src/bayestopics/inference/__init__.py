"""A file for each algorithm, the chain that drives them all, and its warm-up and stopping."""
