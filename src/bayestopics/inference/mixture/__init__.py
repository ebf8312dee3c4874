"""The sampler of the mixture of multinomials, and its search."""
