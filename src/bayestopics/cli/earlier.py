"""What --no-quotes means for the results that a folder has kept from before."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from bayestopics.cli.folder import CORPUS, MODEL, open_corpus, open_model
from bayestopics.cli.reporting import Reporting
from bayestopics.errors import InputError
from bayestopics.storage.atomic import replacing
from bayestopics.storage.ledger import LEDGER, Ledger, digest, is_users_work, was_kept

ANONYMOUS = "anonymous"  # Among a ledger's options, once none of its results holds text.


def withhold_from_earlier(folder: Path, cluster: str | None, inputs: Collection[str]) -> list[Path]:
    """Make the kept models and corpora anonymous, and delete the tables and pages made of them.

    Return the files that stay as they are, since a person may have changed them.
    """
    from bayestopics.corpus.small_groups import without_values

    exposed, needed = [], {Path(name).resolve() for name in inputs}
    for earlier in sorted(folder.iterdir()):
        ledger = Ledger.of(earlier)
        if not was_kept(earlier / MODEL) or ledger.options.get(ANONYMOUS):
            continue
        files = sorted(set(earlier.glob("[!.]*")))
        ours = [
            f for f in files if f.is_file() and not is_users_work(f, ledger.results.get(f.name))
        ]
        ours = [f for f in {*ours, earlier / CORPUS} & {*files} if f.resolve() not in needed]
        options = Reporting.from_options(ledger.options).over(Reporting(cluster=cluster))
        done = [file for file in sorted(ours) if _withhold(file, options)]
        exposed += [file for file in files if file not in done]
        ledger.results |= {file.name: digest(file) for file in done if file.exists()}
        ledger.options |= {"quotes": False, ANONYMOUS: done == files}
        if options.formula and without_values(options.formula) != options.formula:
            ledger.options["formula"] = None
        with replacing(earlier / LEDGER) as scratch:
            ledger.write(scratch)
    return exposed


def _withhold(file: Path, options: Reporting) -> bool:
    """Anonymise a model or a corpus, or delete any other file. Say whether that worked."""
    from bayestopics.corpus import StoredCorpus
    from bayestopics.corpus.shards import write_pieces

    with suppress(InputError, OSError):
        if file.name == MODEL:
            model = open_model(file)
            model.anonymise(open_corpus(file, model)).save(file)
        elif file.name == CORPUS:
            models = [open_model(file.parent)] if file.with_name(MODEL).exists() else []
            corpus = StoredCorpus(file).with_arrays(embeddings=None)
            write_pieces(file, options.withheld(corpus, *models).chunks(corpus))
        else:
            file.unlink()
        return True
    return False
