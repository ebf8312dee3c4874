"""Embedding documents as they are read: the choice of an encoder, and the progress display."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from bayestopics.corpus.corpus import Corpus
from bayestopics.corpus.encoder import OWN, Encoder
from bayestopics.errors import InputError
from bayestopics.execution.threads import Threads
from bayestopics.reading.backlog import Backlog
from bayestopics.reading.documents import Documents
from bayestopics.reading.extras import imported

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_QUIET_BELOW = 200  # Texts.
_SECONDS_BETWEEN_LINES = 15


def embedded(
    count: Callable[[Iterable[Documents]], Iterable[Corpus]],
    batches: Iterable[Documents],
    embed: Any,
    expected: Encoder | None,
    n_jobs: int,
    scratch: Path | None,
) -> Iterator[Corpus]:
    """Yield the pieces that `count` makes, one for each batch, with their embeddings.

    `embed` names an encoder, or is true for the `expected` one or else the language's default.
    """
    for library in ("huggingface_hub", "onnx", "onnxruntime", "safetensors", "tokenizers"):
        imported(library, "embeddings", "embedding text")
    embedder, texts, n_texts = None, Backlog[Sequence[str]](scratch), 0
    if isinstance(embed, str | PathLike):
        embedder = _embedder(fspath(embed), None, n_jobs)
    elif expected == OWN:
        raise InputError("the model was fitted to your own embeddings: give embeddings=YOURS")
    elif expected:
        embedder = _embedder(expected.name, expected.revision, n_jobs)
    if embedder and expected:
        expected.require(embedder.encoder)

    def watched() -> Iterator[Documents]:
        nonlocal n_texts
        for documents in batches:
            texts.append(documents.as_strings())
            n_texts += len(documents.ids)
            yield documents

    pieces = Backlog(scratch, count(watched()))
    with _progress(n_texts) as advance:
        for piece, strings in zip(pieces.drain(), texts.drain(), strict=True):
            recipe = piece.recipe
            is_english = recipe is None or set(recipe.languages) <= {"en"}
            embedder = embedder or _embedder(ENGLISH if is_english else MULTILINGUAL, None, n_jobs)
            rows = embedder.embed([recipe.prepare(s) if recipe else s for s in strings], advance)
            notes = [*piece.notes, f"Embedded with {embedder.encoder}."]
            yield piece.replace(arrays={"embeddings": rows}, encoder=embedder.encoder, notes=notes)


def _embedder(name: str, revision: str | None, n_jobs: int) -> Any:
    folder = Path(name).expanduser()
    is_local = revision is None and folder.is_dir()
    # A folder's files may be replaced while this process lives.
    stamp = max((f.stat().st_mtime_ns for f in folder.iterdir()), default=0) if is_local else 0
    name = str(folder.resolve()) if is_local else name
    return _loaded(name, revision, Threads(n_jobs).count, stamp)


@lru_cache(maxsize=2)
def _loaded(name: str, revision: str | None, n_threads: int, stamp: int) -> Any:
    from bayestopics.reading.embedding.embedder import Embedder

    return Embedder(name, revision, n_threads)


@contextmanager
def _progress(n_texts: int) -> Iterator[Callable[[float], None]]:
    """Show a bar on a terminal, and elsewhere a line now and then."""
    from rich.console import Console
    from rich.progress import Progress

    console, due = Console(stderr=True), time.monotonic() + _SECONDS_BETWEEN_LINES
    has_bar = n_texts >= _QUIET_BELOW and console.is_terminal
    with Progress(console=console, transient=True, disable=not has_bar) as progress:
        task = progress.add_task(f"Embedding {n_texts:,} texts", total=n_texts)

        def advance(n_more: float) -> None:
            nonlocal due
            progress.advance(task, n_more)
            if not has_bar and time.monotonic() > due:
                done, due = progress.tasks[0].completed, time.monotonic() + _SECONDS_BETWEEN_LINES
                print(f"Embedded {done:,.0f} of {n_texts:,} texts.", file=sys.stderr, flush=True)

        yield advance
