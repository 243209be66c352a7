"""Values as bytes for another process, which may not have the user's files."""

import io
import pickle
import sys
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import IO, Any

# The first byte of a message says what it holds.
FUNCTION, RECOVERY, TASK, SAVED, RESULT, FAILURE = b"f", b"r", b"t", b"s", b"=", b"!"
READY = b"evalledger worker ready\n"
Message = tuple[bytes, bytes]

CACHED = type(lru_cache(len))
CODE = (FunctionType, type, ModuleType, CACHED)


def send(pipe: IO[bytes], kind: bytes, data: bytes) -> None:
    pipe.write(kind + len(data).to_bytes(8))
    pipe.write(data)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Message:
    head = pipe.read(9)
    size = int.from_bytes(head[1:])
    if len(head) < 9 or len(data := pipe.read(size)) < size:
        raise EOFError
    return head[:1], data


def is_installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


def is_provided(module: str) -> bool:
    """Whether the module comes with Python or with evalledger."""
    top = module.partition(".")[0]
    return top == "evalledger" or top in sys.stdlib_module_names


def is_local(module: str) -> bool:
    """Whether the module is the user's own code, which another machine cannot be asked to have."""
    if is_provided(module):
        return False
    if module == "__main__" or module not in sys.modules:
        return True
    path = getattr(sys.modules[module], "__file__", None)
    return path is not None and path.endswith(".py") and not is_installed(path)


def local_home(code: Any) -> str | None:
    module = code.__name__ if isinstance(code, ModuleType) else code.__module__ or "__main__"
    return module if is_local(module) else None


class _ByName(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, CODE) and local_home(obj):
            raise pickle.PicklingError
        return NotImplemented


def pack(value: object) -> bytes:
    """A pickle that names installed code, and holds a copy of the user's own."""
    try:
        _ByName(packed := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        from .by_value import pack_with_code

        return pack_with_code(value)
    return packed.getvalue()
