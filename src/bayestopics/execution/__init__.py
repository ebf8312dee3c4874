"""Where the pieces of a job run: on threads, through scratch files, or on a cluster."""
