"""How a fitted model shows itself: its topics, as plain text or as a table in a notebook."""

from html import escape
from typing import Any

import numpy as np
import pandas as pd

from bayestopics.models.diagnostics import Diagnostics
from bayestopics.models.estimates import Estimates

_MOST_TOPICS = 50
_JOINERS = "\u200c\u200d"  # Invisible, but part of the spelling of Persian and Indic words.


class Display(Estimates, Diagnostics):
    """A model that is not fitted shows itself as any scikit-learn estimator does."""

    def overview(self, n_words: int = 10, **ranking: Any) -> pd.DataFrame:
        """Return a row per topic: `topic`, `size`, `stability` and its `words` in one string.

        `by` and `weight` choose the words, as in `topics`.
        """
        words = self.topics(n_words, **ranking).groupby("topic")["word"].agg(", ".join)
        words = np.where(self.empty_topics_, "(empty)", words)
        return self.topic_sizes(None).assign(stability=self._stability(), words=words)

    def _shown(self) -> tuple[pd.DataFrame, str]:
        """Return the largest topics, in the order of their numbers, and a note about the rest."""
        table = self.overview()
        rest = len(table) - _MOST_TOPICS
        table = table.nlargest(_MOST_TOPICS, "size").sort_index()
        table["size"] = table["size"].map("{:.1%}".format)
        table["stability"] = ["" if np.isnan(s) else f"{s:.2f}" for s in table["stability"]]
        table = table if self._other_topics else table.drop(columns="stability")
        return table.astype(str), f"and {rest:,} smaller topics" if rest > 0 else ""

    def __str__(self) -> str:
        if not hasattr(self, "topic_word_"):
            return repr(self)
        table, note = self._shown()
        rows = [list(table.columns), *table.map(_printable).to_numpy().tolist()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join([*map(str.rjust, row[:-1], widths), row[-1]]) for row in rows]
        return "\n".join([repr(self), *lines, note]).rstrip()

    def _repr_html_(self) -> str:
        if not hasattr(self, "topic_word_"):
            return str(super()._repr_html_())  # type: ignore[misc]
        table, note = self._shown()
        rows = [_html_row("th", table.columns), *(_html_row("td", row) for row in table.to_numpy())]
        # MathJax would set the text between two dollar signs as a formula.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><code>{escape(repr(self))}</code>'
            f"<table>{''.join(rows)}</table>{note}</div>"
        )

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "topic_word_"):
            return dict(super()._repr_mimebundle_(**options))  # type: ignore[misc]
        return {"text/plain": str(self), "text/html": self._repr_html_()}


def _html_row(tag: str, cells: Any) -> str:
    tagged = (f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells)
    return f"<tr>{''.join(tagged)}</tr>"


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c in _JOINERS else ascii(c)[1:-1] for c in text)
