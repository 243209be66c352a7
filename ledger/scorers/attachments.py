"""Files that a scorer's parameters name. They are hashed, stored and shipped with it."""

import atexit
from pathlib import Path
from typing import Any, cast

from blake3 import blake3
from msgspec import Struct

from ..errors import BadInput

CARRIED_BYTES = 16 << 20  # A larger file, such as a model's weights, is known by its digest alone.


class Attachment(Struct, frozen=True):
    name: str  # Its name in a definition, which says nothing of where it was.
    path: str
    as_text: bool  # Whether the scorer was given a str, or a Path.
    digest: str
    content: bytes | None

    @property
    def text(self) -> str:
        """What is stored and hashed: text with `\\n` line ends, or else the digest."""
        try:
            if self.content is not None and b"\0" not in self.content:
                return self.content.decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError:
            pass
        return f"blake3 {self.digest}\n"

    def locate(self) -> str | Path:
        """A file with the content that was hashed: the original if it still has it, else a copy."""
        path = Path(self.path)
        if not (path.is_file() and _digest(path) == self.digest):
            if self.content is None:
                raise BadInput(
                    f"{path} is missing or changed on a worker. Put the same file there."
                )
            import shutil
            import tempfile

            folder = tempfile.mkdtemp(prefix="evalledger-")
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
            path = Path(folder, path.name)
            path.write_bytes(self.content)
            return str(path) if self.as_text else path
        return self.path if self.as_text else path


def attach(parameter: str, given: str | Path) -> Attachment:
    path = Path(given)
    try:
        content = path.read_bytes() if path.stat().st_size <= CARRIED_BYTES else None
        digest = _digest(path) if content is None else blake3(content).hexdigest()
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    name = f"parameters/{parameter}{path.suffix.lower()}"
    return Attachment(name, str(given), isinstance(given, str), digest, content)


def located(value: Any) -> Any:
    """An argument as the scorer takes it, with a path for each attachment."""
    if type(value) is list:
        return [located(item) for item in cast(list[Any], value)]
    return value.locate() if isinstance(value, Attachment) else value


def _digest(path: Path) -> str:
    hasher = blake3()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            hasher.update(block)
    return hasher.hexdigest()
