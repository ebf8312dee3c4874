"""Writing the files that `-o` names, without losing an input or anything that a person made."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from glob import glob
from pathlib import Path

from bayestopics.cli.folder import MODEL
from bayestopics.cli.terminal import plain
from bayestopics.errors import InputError
from bayestopics.storage.atomic import drafting, swap, turn_at
from bayestopics.storage.ledger import LEDGER, Ledger, digest, is_someones, keeping
from bayestopics.storage.tables import ENDINGS


def protect_inputs(inputs: Iterable[str | Path], outputs: Iterable[Path]) -> None:
    """Refuse to write over a file that is being read."""
    names = list(map(str, inputs))
    named = [Path(name) for name in names if Path(name).exists()]
    matched = [Path(path) for name in names for path in glob(name, recursive=True)]  # noqa: PTH207
    for output in filter(Path.exists, outputs):
        # A folder or a pattern passes over the results of an earlier fit, but not a user's table.
        is_table = output.suffix in ENDINGS and not output.with_name(MODEL).exists()
        places = [*named, *matched] if is_table else named
        reached = [output, output.parent] if is_table else [output]
        if any(path.samefile(place) for path in reached for place in places if place.exists()):
            raise InputError(f"{output} is also an input, and would be lost: name another output")


@contextmanager
def safely(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write, which then takes the place of `path`."""
    with safely_together([path]) as (scratch,):
        yield scratch


@contextmanager
def safely_together(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Like `safely`, for files of one folder. Those that we did not write as they are, are kept."""
    folder = paths[0].parent
    folder.mkdir(parents=True, exist_ok=True)
    with drafting(paths) as drafts:
        yield list(drafts.values())
        new = {path.name: digest(draft) for path, draft in drafts.items()}
        with turn_at(folder):
            ledger = Ledger.of(folder)
            kept = [p for p in paths if is_someones(p, new[p.name], ledger.outputs.get(p.name))]
            with keeping(kept) as earlier:
                swap(drafts)
            ledger.outputs = {n: d for n, d in ledger.outputs.items() if (folder / n).exists()}
            ledger.outputs |= new
            # In a shared folder the ledger may be another user's. A rerun then keeps a copy.
            with suppress(OSError), drafting([folder / LEDGER]) as draft:
                ledger.write(draft[folder / LEDGER])
                swap(draft)
    if earlier is not None:
        print(plain(where_kept(earlier)))


def where_kept(earlier: Path) -> str:
    """Tell which files went to this subfolder."""
    names = sorted(file.name for file in earlier.iterdir() if file.name != LEDGER)
    return f"Kept the earlier {', '.join(names)} in {earlier}"
