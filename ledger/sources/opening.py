"""From a name to a file of plain UTF-8: standard input, gzip and other encodings."""

import codecs
import os
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from .. import limits
from ..errors import BadInput
from .reader import ReadOptions, Source

_CHUNK = 1 << 20
_GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"


def open_source(name: str, options: ReadOptions, scratch: Path) -> Source:
    """The file as plain UTF-8, copied into `scratch` only if it is not that already."""
    origin = None if name == "-" else Path(name)
    shown = "standard input" if origin is None else name
    with Source(shown, Path(name), origin).reading():
        if origin is None:
            path = _spooled(_chunks(sys.stdin.buffer), scratch)
        elif origin.is_file():
            path = origin
        else:  # A pipe can be read only once.
            with origin.open("rb") as pipe:
                path, origin = _spooled(_chunks(pipe), scratch), None
        if starts_with(path, _GZIP):
            path = _spooled(_gunzipped(path), scratch)
        if options.encoding and not starts_with(path, ZIP):
            path = _spooled(_transcoded(path, options.encoding), scratch)
    return Source(shown, path, origin)


def starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(_CHUNK), b"")


def _spooled(chunks: Iterable[bytes], scratch: Path) -> Path:
    descriptor, name = tempfile.mkstemp(dir=scratch)
    with os.fdopen(descriptor, "wb") as file:
        file.writelines(chunks)
    return Path(name)


def _gunzipped(path: Path) -> Iterator[bytes]:
    import gzip

    size = 0
    with path.open("rb") as packed, gzip.open(packed) as file:
        try:
            while chunk := file.read(_CHUNK):
                size += len(chunk)
                if size > max(limits.GZIP_FREE_BYTES, limits.GZIP_RATIO * packed.tell()):
                    raise BadInput(
                        f"the gzip data expands more than the limit of {limits.GZIP_RATIO} times. "
                        "If it really is a log, decompress it first."
                    )
                yield chunk
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise BadInput(f"the gzip data is damaged ({error}). Copy it again.") from None


def _transcoded(path: Path, encoding: str) -> Iterator[bytes]:
    try:
        with path.open(encoding=codecs.lookup(encoding).name, newline="") as file:
            while text := file.read(_CHUNK):
                yield text.encode()
    except LookupError:
        raise BadInput(f"there is no encoding {encoding!r}. Try cp1252 or utf-16.") from None
    except UnicodeError as error:
        raise BadInput(f"it is not {encoding} text ({error}). Give another --encoding.") from None
