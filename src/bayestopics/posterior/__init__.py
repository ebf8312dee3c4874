"""`Posterior`, and what follows from it on plain arrays: scores, intervals and diagnostics."""
