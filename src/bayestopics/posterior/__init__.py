"""What follows from fitted parameters, on plain arrays: scores, intervals and diagnostics."""
