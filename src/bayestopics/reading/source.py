"""A named stream of bytes, wherever it lies: decompressed, held to a size, and decoded."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, Self

from bayestopics.errors import InputError

# Text packs 3 to 10 times, and a very repetitive table 100 times.
MAX_RATIO = 500
UNCHECKED_BYTES = 2**28
MAX_DOCUMENT_BYTES = 2**27

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_COMPRESSED = tuple(_DECOMPRESSORS)
_COMPRESSION_SUFFIXES = (".gz", ".xz", ".bz2")
_DAMAGE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error, zipfile.BadZipFile)
_FOREIGN = {
    b"%PDF-": "a PDF file",
    b"{\\rtf": "an RTF file",
    b"PK\x03\x04": "a Word, Office or zip file",
    b"\xd0\xcf\x11\xe0": "a Word or Office file",
    b"\x28\xb5\x2f\xfd": "a Zstandard file",
}
_ASCII_STRETCH = re.compile(rb"(?<![\0-~])([\0-~]{80})[\0-~]+([\0-~]{80})")
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SAMPLE_BYTES = 2**16


class NotTextError(InputError):
    """A file that is not text. It is refused if named, and skipped inside a folder."""

    def __init__(self, name: str, kind: str) -> None:
        super().__init__(name, kind)
        self.name, self.kind = name, kind

    def __str__(self) -> str:
        return f"{self.name} is {self.kind}, not plain text: convert it to text or to a table first"


def refuse_foreign(name: str, start: bytes) -> None:
    """Refuse a document format that we know by its first bytes and do not read."""
    for magic, kind in _FOREIGN.items():
        if start.startswith(magic):
            raise NotTextError(name, kind)


def require_unpackable(name: str, packed: int, unpacked: int) -> None:
    """Refuse what unpacks to far more than any real text would."""
    if unpacked > max(UNCHECKED_BYTES, MAX_RATIO * packed):
        raise InputError(
            f"{name} unpacks past the limit of {UNCHECKED_BYTES >> 20} MiB and {MAX_RATIO} times "
            "its packed size: if it is sound, unpack it yourself and read the result"
        )


def require_sound_zip(name: str, archive: zipfile.ZipFile) -> None:
    """Refuse a zip file that is locked, or whose directory says that it unpacks past the limit."""
    members = archive.infolist()
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{name} is locked by a password: unpack it first")
    packed = max((member.header_offset + member.compress_size for member in members), default=0)
    require_unpackable(name, packed, sum(member.file_size for member in members))


class _Unpacking(io.RawIOBase):
    """Decompressed bytes, held to the limit as they come."""

    def __init__(self, name: str, packed: IO[bytes], unpacked: IO[bytes]) -> None:
        self._name, self._packed, self._unpacked, self._size = name, packed, unpacked, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Go to a position from the start. Going back means unpacking again from there."""
        if offset < self._size:
            self._size = self._unpacked.seek(0)
        while self._size < offset and self.read(min(offset - self._size, 2**20)):
            pass
        return self._size

    def probe(self) -> None:
        """Run ahead a little, to meet the limit in a second and not after minutes of counting."""
        while self._packed.tell() < 2 * UNCHECKED_BYTES / MAX_RATIO and self.read(2**20):
            pass

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._unpacked.read(len(buffer))
        except OSError as error:  # All that bz2 says of damage.
            raise EOFError(error) from None
        self._size += len(data)
        require_unpackable(self._name, self._packed.tell(), self._size)
        buffer[: len(data)] = data
        return len(data)


def _unpacking(file: IO[bytes]) -> _Unpacking | None:
    raw = getattr(file, "raw", None)
    return raw if isinstance(raw, _Unpacking) else None


@dataclass(frozen=True)
class Source:
    """Bytes that can be opened again and again, and the name that messages give them."""

    name: str
    opener: Callable[[], IO[bytes]]
    encoding: str | None = None
    path: Path | None = None

    @classmethod
    def from_path(cls, path: Path, encoding: str | None = None) -> Self:
        """Return the source of a file on disk."""
        return cls(str(path), lambda: path.open("rb"), encoding, path)

    @property
    def folder(self) -> Path | None:
        """The path, if it is a folder's."""
        return self.path if self.path and self.path.is_dir() else None

    @property
    def plain_name(self) -> str:
        """The file's own name, without the suffix of its compression."""
        name = self.name.replace("\\", "/").rpartition("/")[2]
        return name.rpartition(".")[0] if name.lower().endswith(_COMPRESSION_SUFFIXES) else name

    @property
    def suffix(self) -> str:
        """The suffix that tells the format."""
        _, dot, end = self.plain_name.rpartition(".")
        return dot and dot + end.lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the bytes, decompressed."""
        try:
            with self.opener() as file:
                start = file.read(10)
                file.seek(0)
                if not start.startswith(_COMPRESSED):
                    yield file
                else:
                    magic = next(filter(start.startswith, _COMPRESSED))
                    with _DECOMPRESSORS[magic](file) as unpacked:
                        yield io.BufferedReader(_Unpacking(self.name, file, unpacked), 2**18)
        except (*_DAMAGE, tarfile.TarError) as error:
            raise InputError(f"{self.name} is truncated or damaged ({error})") from None

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        """Open the bytes for a reader that jumps about in them."""
        with self.open() as file:
            yield io.BytesIO(file.read()) if _unpacking(file) else file

    @cached_property
    def start(self) -> bytes:
        """The first bytes, which tell a binary format."""
        with self.open() as file:
            start = file.read(1024)
            if unpacking := _unpacking(file):
                unpacking.probe()
            return start

    @cached_property
    def zipped_names(self) -> list[str] | None:
        """The names of the members, if this is a zip file."""
        if not self.start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return None
        with self.open_seekable() as file:
            return zipfile.ZipFile(file).namelist()

    @cached_property
    def codec(self) -> str:
        """The encoding of the text, told from its first accents, however far in they lie."""
        if self.encoding:
            return self.encoding
        sample = b""
        with self.open() as file:
            while len(sample) < _SAMPLE_BYTES and b"\0" not in sample:
                block = file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES)
                if not block:
                    break
                sample += _telling(block)
        return _detect(self.name, sample)

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """Open the text, with its line ends as they were saved."""
        codec = self.codec
        try:
            with self.open() as file, io.TextIOWrapper(file, codec, newline="") as text:
                yield text
        except UnicodeError:
            raise _undecodable(f"{self.name}, line {self._undecodable_line()},", codec) from None

    def _undecodable_line(self) -> int:
        with self.open() as file, io.TextIOWrapper(file, self.codec, "replace") as text:
            return next((number for number, line in enumerate(text, 1) if "\ufffd" in line), 1)

    def lines(self) -> Iterator[str]:
        """Yield the lines of the text, each with its line end."""
        with self.open_text() as text:
            for number, line in enumerate(iter(partial(text.readline, MAX_DOCUMENT_BYTES), ""), 1):
                if len(line) == MAX_DOCUMENT_BYTES:
                    raise _too_long(f"{self.name}, line {number},")
                # Files joined end to end have a byte-order mark at each joint.
                yield line.removeprefix("\ufeff")

    def whole_text(self) -> str:
        """Return the text of a file that is one document."""
        with self.open() as file:
            data = file.read(_SAMPLE_BYTES)
            refuse_foreign(self.name, data)
            if len(data) == _SAMPLE_BYTES:
                _detect(self.name, _telling(data))  # A video is turned away before it is loaded.
                data += file.read(MAX_DOCUMENT_BYTES)
        if len(data) > MAX_DOCUMENT_BYTES:
            raise _too_long(self.name)
        codec = self.encoding or _detect(self.name, _telling(data))
        try:
            return data.decode(codec).removeprefix("\ufeff")
        except UnicodeError:
            raise _undecodable(self.name, codec) from None

    @cached_property
    def first_lines(self) -> list[str]:
        """The lines that tell a text format: some 200, or fewer if they are long."""
        lines, size = [], 0
        for line in self.lines():
            lines.append(line)
            size += len(line)
            if len(lines) == 200 or (size > 2**20 and len(lines) > 10):
                break
        return lines

    @cached_property
    def filled_lines(self) -> list[str]:
        """Those of the `first_lines` that are not blank."""
        return [line for line in self.first_lines if line.strip()]


def check_encoding(encoding: str) -> None:
    """Refuse a name that is no text encoding's."""
    try:
        "a".encode(codecs.lookup(encoding).name)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}: try utf-8, utf-16 or cp1252") from None


def _too_long(place: str) -> InputError:
    return InputError(
        f"{place} is longer than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB for one document"
    )


def _telling(data: bytes) -> bytes:
    """Shorten the long stretches of ASCII, which are slow to weigh and drown out the rest."""
    is_wide = data.count(0) > len(data) / 1000  # More than a stray NUL from a database.
    if is_wide or b"\x1b$" in data or data.startswith(_UTF16_MARKS):
        return data  # Here a byte that looks like ASCII may be half of something else.
    return b"" if data.isascii() else _ASCII_STRETCH.sub(rb"\1\2", data)


def _detect(name: str, data: bytes) -> str:
    if not data:
        return "utf-8"
    import chardet

    # Mainframe and DOS code pages would otherwise win on a lone accent.
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1, prefer_superset=True)
    if found["encoding"] is None:
        raise NotTextError(name, "a binary file")
    return found["encoding"]


def _undecodable(place: str, codec: str) -> InputError:
    return InputError(f"{place} is not valid {codec} text: name its encoding with --encoding")
