"""One file per algorithm, the one loop that drives them all, and the executors that run them."""
