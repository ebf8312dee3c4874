"""What a corpus and a model remember of the encoder that made their embeddings."""

from dataclasses import dataclass

import numpy as np

from bayestopics.errors import InputError

_ROUNDING = 1e-3  # Far above what processors differ by, and far below what two encoders do.


@dataclass(frozen=True)
class Encoder:
    """A sentence encoder: where to find it again, and how to recognise it.

    Attributes
    ----------
    name : str
        Its name on Hugging Face, or its folder.
    revision : str or None
        Its commit on Hugging Face.
    signature : tuple of float
        The start of its embedding of a fixed sentence, and then its `truncate_dim` if it has one.
    """

    name: str
    revision: str | None
    signature: tuple[float, ...]

    def matches(self, other: "Encoder") -> bool:
        """Tell whether the two embed alike, wherever they are kept and in whatever format."""
        same_size = len(self.signature) == len(other.signature)
        return same_size and np.allclose(self.signature, other.signature, rtol=0, atol=_ROUNDING)

    def require(self, other: "Encoder | None") -> None:
        """Refuse, for a model that was fitted with this encoder, the embeddings of another."""
        if not self.matches(other := other or OWN):
            advice = "embeddings=YOURS" if self == OWN else "the model's encoder (like=model)"
            raise InputError(
                f"the model's embeddings came from {self}, and these come from {other}, which may "
                f"place texts elsewhere: read the documents with {advice}"
            )

    def __str__(self) -> str:
        """Name it for others to read: a folder without the path to it."""
        if self.revision:
            return f"{self.name} (revision {self.revision[:7]})"
        return self.name.replace("\\", "/").rpartition("/")[2]


OWN = Encoder("the user's own array", None, ())
