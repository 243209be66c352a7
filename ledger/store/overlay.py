"""A store for dry runs: it reads the real one, and writes to a scratch one."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from .base import END, Pack, Row, Span, Store
from .sqlite import SQLiteStore


class Overlay(Store):
    """Streams only grow, so each is the real stream followed by the scratch one."""

    def __init__(self, real: Store, folder: Path) -> None:
        self.real = self.rehearses = real
        self.location, self.identity = real.location, real.identity
        self.address, self.exists, self.timeout = None, True, real.timeout
        self._scratch = SQLiteStore(folder / "scratch.db", real.timeout)

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self.real.query(sql, parameters) + self._scratch.query(sql, parameters)

    def last(self, stream: str) -> Row | None:
        return self._scratch.last(stream) or self.real.last(stream)

    def states(self, stream: str, topic: str, first: int = 1, last: int = END) -> list[bytes]:
        real = self.real.states(stream, topic, first, last)
        return real + self._scratch.states(stream, topic, first, last)

    def packs(self, stream: str, first: int, last: int, limit: int = 16) -> list[Pack]:
        real = self.real.packs(stream, first, last, limit)
        return real or self._scratch.packs(stream, first, last, limit)

    def turn(self) -> AbstractContextManager[None]:
        return self._scratch.turn()

    def append(self, number: int, commit: bytes, spans: list[Span], packs: list[Pack]) -> None:
        self._scratch.append(number, commit, spans, packs)

    def replace_packs(self, packs: list[Pack]) -> None:
        self._scratch.replace_packs(packs)

    def look_again(self) -> None:
        pass

    def close(self) -> None:
        self._scratch.close()
