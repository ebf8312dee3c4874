"""The slopes of a Dirichlet-multinomial likelihood, where nearly every cell has its own prior."""

from bayestopics.arrays import Array
from bayestopics.kernels.jit import kernel
from bayestopics.kernels.special import digamma_and_log_gamma

_MOST_TERMS = 16  # Up to here a sum is faster than two digammas.


@kernel
def add_digamma_rises(
    labels: Array, counts: Array, cells: Array, priors: Array, out: Array
) -> None:
    """Add ψ(count + prior) − ψ(prior) to the label of each cell of a tally."""
    for entry in range(len(labels)):
        prior, count, rise = priors[labels[entry]], counts[entry], 0.0
        if count > _MOST_TERMS:
            rise = digamma_and_log_gamma(prior + count)[0] - digamma_and_log_gamma(prior)[0]
        else:
            for earlier in range(count):
                rise += 1 / (prior + earlier)
        out[labels[entry]] += cells[entry] * rise
