"""The priors on documents and on words. Each gives its rows, its log marginal and its update."""

from dataclasses import dataclass
from typing import Any

from bayestopics.priors.dirichlet import Table
from bayestopics.priors.documents import DocumentPrior
from bayestopics.priors.regression import RegressionPrior
from bayestopics.priors.words import WordPrior

__all__ = ["DocumentPrior", "Priors", "RegressionPrior", "WordPrior"]


@dataclass(frozen=True, eq=False)
class Priors:
    """Both priors of a model. Updating one that was given leaves it as it is."""

    docs: DocumentPrior
    words: WordPrior

    @property
    def is_learned(self) -> bool:
        """Whether a fit has anything to learn of them."""
        return self.docs.is_learned or self.words.is_learned

    def moved_to(self, alpha: Any, beta: Any) -> "Priors":
        """Return the priors with these values for those that are learned."""
        return Priors(self.docs.moved_to(alpha), self.words.moved_to(beta))

    def log_marginal(self, docs: Table, words: Table) -> float:
        """Return ln p(W, Z), from the counts by document and by word."""
        (a, b), (c, d) = self.docs.log_terms(docs), self.words.log_terms(words)
        return a - b + c - d

    def stored(self) -> dict[str, Any]:
        """Return the values that a model file keeps."""
        return self.docs.stored() | {"topic_word_prior": self.words.beta}

    @staticmethod
    def from_stored(stored: dict[str, Any], n_words: int) -> "Priors":
        """Return the priors that `stored` describes."""
        words = WordPrior.of(stored["topic_word_prior"], n_words)
        alpha, regression = stored["doc_topic_prior"], stored.get("regression")
        docs = RegressionPrior(alpha, **regression) if regression else DocumentPrior(alpha)
        return Priors(docs, words)
