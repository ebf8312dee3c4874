"""Running a sentence encoder with ONNX Runtime, on this machine."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from bayestopics.arrays import Array
from bayestopics.corpus.encoder import Encoder
from bayestopics.errors import InputError
from bayestopics.reading.embedding.bert import bert_graph
from bayestopics.reading.embedding.files import GRAPHS, WEIGHTS, Usage, locate

_TOKENS_PER_RUN = 1024
_PROBE, _SIGNATURE_LENGTH = "A quick brown fox, 12 dogs, and el año de 東京.", 16
_POOL: dict[str, Callable[[Array], Array]] = {
    "mean": lambda states: states.mean(axis=1),
    "max": lambda states: states.max(axis=1),
    "cls": lambda states: states[:, 0],
    "lasttoken": lambda states: states[:, -1],
}


class Embedder:
    """A loaded encoder. A text's embedding has the same bits in any batch.

    That is why only texts of one length run together, and why the weights are not quantised: the
    scale of 8-bit arithmetic is set by the whole batch.
    """

    def __init__(self, name: str, revision: str | None, n_threads: int) -> None:
        folder, revision = locate(name, revision)
        self._usage = usage = Usage.of(folder)
        try:
            self._tokenizer = Tokenizer.from_file(str(_one_of(folder, "tokenizer.json"))).compile()
            self._session, self._fixed_inputs = _session(folder, n_threads)
            self._head, self._tail = self._special_tokens()
            self._head += self._tokens(usage.prefix.rstrip())
            self._room = usage.max_tokens - len(self._head) - len(self._tail)
            probe = self._run([self._tokens(_PROBE)[: self._room]])[0]
        except InputError:
            raise
        except Exception as error:  # Neither library's errors have a narrower base class.
            raise InputError(f"cannot run the encoder in {folder}: {error}") from error
        self._width = len(probe)
        signature = tuple(_unit(probe)[:_SIGNATURE_LENGTH].round(6).tolist())
        self.encoder = Encoder(name if revision else str(folder), revision, signature)

    def embed(self, texts: Sequence[str], advance: Callable[[float], None]) -> Array:
        """Return a row of length 1 for each text, or of zeros if it is blank.

        A text above the encoder's limit is cut into equal parts, and gets their mean. `advance`
        is told how many more texts are done.
        """
        by_length = defaultdict(list)
        for row, text in enumerate(texts):
            tokens = np.array(self._tokens(text) if text.strip() else [], np.int64)
            n_parts = -(-len(tokens) // self._room)
            for part in np.array_split(tokens, n_parts) if n_parts else ():
                by_length[len(part)].append((row, 1 / n_parts, part))
            advance(n_parts == 0)
        sums = np.zeros((len(texts), self._width), np.float32)
        for length, parts in sorted(by_length.items()):
            step = max(1, _TOKENS_PER_RUN // length)
            for start in range(0, len(parts), step):
                rows, shares, runs = zip(*parts[start : start + step], strict=True)
                np.add.at(sums, list(rows), _unit(self._run(runs)))
                advance(sum(shares))
        return _unit(sums)

    def _tokens(self, text: str, *, special: bool = False) -> list[int]:
        text = text.lower() if self._usage.lower_case else text
        encoding = self._tokenizer.encode(
            text.encode(errors="replace").decode(),
            add_special_tokens=special,
            encode_special_tokens=True,  # A "[SEP]" in a text is text.
            padding=None,
            truncation=None,
        )
        return list(encoding.ids)

    def _special_tokens(self) -> tuple[list[int], list[int]]:
        """Return the tokens that go before a text, and those that go after it."""
        bare, whole = self._tokens("a"), self._tokens("a", special=True)
        start = whole.index(bare[0])
        return whole[:start], whole[start + len(bare) :]

    def _run(self, parts: Sequence[Any]) -> Array:
        ids = np.array([[*self._head, *part, *self._tail] for part in parts], np.int64)
        known = self._fixed_inputs | {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.ones_like(ids).cumsum(axis=1) - 1,
        }
        inputs = {wanted.name: known[wanted.name] for wanted in self._session.get_inputs()}
        states = self._session.run(None, inputs)[0]
        if states.ndim == 2:  # The graph pools by itself.
            return np.asarray(states)
        skips_prefix = self._usage.prefix and not self._usage.pools_prefix
        return _POOL[self._usage.pooling](states[:, len(self._head) if skips_prefix else 0 :])


def _session(folder: Path, n_threads: int) -> tuple[Any, dict[str, Array]]:
    path = _one_of(folder, *GRAPHS, WEIGHTS)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = n_threads, 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    model, inputs = bert_graph(folder) if path.name == WEIGHTS else (str(path), {})
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"]), inputs


def _one_of(folder: Path, *names: str) -> Path:
    for name in names:
        if (folder / name).exists():
            return folder / name
    raise InputError(f"{folder} is not an encoder's folder: it has no {' or '.join(names)}")


def _unit(rows: Array) -> Array:
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.asarray(rows / np.where(lengths > 0, lengths, 1))
