"""Values as bytes for another process, which may not have the user's files."""

import io
import pickle
import sys
import threading
from types import FunctionType, ModuleType
from typing import IO, Any

from ..errors import BadInput

# The first byte of a message says what it holds.
FUNCTION, RECOVERY, TASK, SAVED, RESULT, FAILURE = b"f", b"r", b"t", b"s", b"=", b"!"
READY = b"evalledger worker ready\n"
Message = tuple[bytes, bytes]

_CODE = (FunctionType, type, ModuleType)
_registry = threading.RLock()  # cloudpickle's list of modules to copy is global.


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


def _local_home(code: Any) -> str | None:
    module = code.__name__ if isinstance(code, ModuleType) else code.__module__ or "__main__"
    return module if is_local(module) else None


class _ByName(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, _CODE) and _local_home(obj):
            raise pickle.PicklingError
        return NotImplemented


def pack(value: object) -> bytes:
    """A pickle that names installed code, and holds a copy of the user's own."""
    try:
        _ByName(packed := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        return _pack_with_code(value)
    return packed.getvalue()


def _pack_with_code(value: object) -> bytes:
    import cloudpickle  # pyright: ignore[reportMissingTypeStubs]

    cloud: Any = cloudpickle
    copied: list[ModuleType] = []

    class ByValue(cloud.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            home = isinstance(obj, _CODE) and _local_home(obj)
            if home and home in sys.modules and home not in cloud.list_registry_pickle_by_value():
                cloud.register_pickle_by_value(sys.modules[home])
                copied.append(sys.modules[home])
            return cloud.Pickler.reducer_override(self, obj)

    with _registry:
        try:
            ByValue(packed := io.BytesIO()).dump(value)
        except (pickle.PicklingError, TypeError) as error:
            raise BadInput(
                f"a value cannot be sent to another process ({error}). "
                "Create it inside the function, or name the scorer as file.py:function."
            ) from None
        finally:
            for module in copied:
                cloud.unregister_pickle_by_value(module)
    return packed.getvalue()
