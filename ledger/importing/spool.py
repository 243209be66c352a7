"""A nameless temporary file, which holds an import until all of it has been checked."""

import os
from contextlib import suppress
from tempfile import TemporaryFile
from typing import TypeVar

import msgspec

from ..errors import Unavailable

T = TypeVar("T")
Slot = tuple[int, int]  # Offset and size.


class Spool:
    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115

    def put(self, data: bytes) -> Slot:
        try:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise Unavailable(
                f"the temporary folder cannot hold this import: {error.strerror}. Free some "
                "space there, or point TMPDIR at a larger disk."
            ) from None
        return offset, len(data)

    def put_value(self, value: object) -> Slot:
        return self.put(msgspec.msgpack.encode(value))

    def get(self, slot: Slot, kind: type[T]) -> T:
        self._file.seek(slot[0])
        return msgspec.msgpack.decode(self._file.read(slot[1]), type=kind)

    def close(self) -> None:
        with suppress(OSError):  # A full disk has been reported already.
            self._file.close()
