"""What the files of earlier releases mean today.

`format1` and `format2` each take a model or a checkpoint to the next format. The other modules
count text, read formulas and judge folders as those releases did. A corpus file opens without
this layer, so its part is in `corpus/migrations.py`.
"""

from bayestopics.results.migrations import format1, format2
from bayestopics.storage.codec import Tree


def model(content: Tree) -> Tree:
    """Return a model file's content in the present format."""
    for step in (format1, format2)[content["format"] - 1 :]:
        content = step.model(content)
    return content


def checkpoint(content: Tree) -> Tree:
    """Return a checkpoint's content in the present format."""
    for step in (format1, format2)[content["format"] - 1 :]:
        content = step.checkpoint(content)
    return content
