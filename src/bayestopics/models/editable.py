"""The changes that a person makes to a fitted model's topics."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Self

import numpy as np

from bayestopics.arrays import Integers
from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.models import editing
from bayestopics.models.predictor import Predictor
from bayestopics.models.result import Edit, Names


class Editable(Predictor):
    """A model whose topics can be named, merged and dropped."""

    def name_topics(self, names: Names) -> Self:
        """Name topics. The names are saved with the model, and shown wherever topics are.

        Parameters
        ----------
        names : dict of topic to name, or a list with a name for every topic
            A dict leaves the other topics as they are. "" or None takes a name away.
        """
        self._result = self.result_.renamed(names)
        return self

    def note_selection(self, tried: Iterable[int]) -> Self:
        """Record, for `methods`, that `select` chose this model's size from these numbers."""
        self._result = replace(self.result_, tried=sorted(map(int, tried)))
        return self

    def merge_topics(self, sets: Iterable[Iterable[int | str]]) -> Self:
        """Return a new model in which each set of topics, as in `[[3, 7]]`, is one.

        Topics are given by number or name. A merged topic takes the lowest number and the first
        name in its set, and its share of every document, old or new, is the sum of its parts'.
        Later topics move up.
        """
        groups, edit, names = editing.merging(self.result_, sets)
        return self._edited(groups, edit).name_topics(names)

    def drop_topics(self, topics: Iterable[int | str], *, corpus: Corpus | None = None) -> Self:
        """Return a new model without these topics, given by number or name. Later topics move up.

        What they held of a document goes to its other topics, in proportion to their shares. In
        the mixture, a document goes to its next best class. For a long document that takes the
        training `corpus`; without it, the class most like the dropped one stands in.
        """
        groups, edit = editing.dropping(self.result_, topics)
        if self.mixes_topics:
            return self._edited(groups, edit)
        if corpus is not None:
            if not self.was_fitted_to(corpus):
                raise InputError("the corpus is not the one that the model was fitted to")
            edit = edit._replace(call=edit.call.replace("])", "], corpus=corpus)"))
        model = self._edited(groups, edit)
        moved = np.flatnonzero(groups[self.doc_topic_.argmax(axis=1)] < 0)
        if corpus is not None and len(moved):
            model.doc_topic_[moved] = model.transform(corpus.take(moved))
        return model._with(editing.with_heirs(self.result_, model.result_, groups))

    def _edited(self, groups: Integers, edit: Edit) -> Self:
        fit, changes = editing.edited(self.result_, self._plain_settings(), groups, edit)
        return self._with(fit, **changes)
