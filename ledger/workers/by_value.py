"""Pickles the user's own functions, classes and modules whole, with cloudpickle."""

import io
import pickle
import sys
import threading
from functools import lru_cache
from importlib import import_module
from types import ModuleType
from typing import Any, cast

from ..errors import BadInput
from .shipping import CACHED, CODE, local_home

cloudpickle: Any = import_module("cloudpickle")
_registry = threading.RLock()  # cloudpickle's list of modules to copy is global.


class _ByValue(cloudpickle.Pickler):
    copied: list[ModuleType]

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(cast(object, obj), CODE) and (home := local_home(obj)):
            # cloudpickle would only name the first of these, and would lose the second's fields.
            if type(obj) is CACHED:
                return _cached, (obj.__wrapped__, obj.cache_parameters())
            if hasattr(obj, "__struct_config__"):
                return _struct, _struct_parts(obj)
            if home in sys.modules and home not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[home])
                self.copied.append(sys.modules[home])
        return cloudpickle.Pickler.reducer_override(self, obj)


def pack_with_code(value: object) -> bytes:
    pickler = _ByValue(packed := io.BytesIO())
    pickler.copied = []
    with _registry:
        try:
            pickler.dump(value)
        except (pickle.PicklingError, TypeError) as error:
            raise BadInput(
                f"a value cannot be sent to another process ({error}). "
                "Create it inside the function, or name the scorer as file.py:function."
            ) from None
        finally:
            for module in pickler.copied:
                cloudpickle.unregister_pickle_by_value(module)
    return packed.getvalue()


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


def _struct_parts(kind: Any) -> tuple[Any, ...]:
    from msgspec import structs

    fields = [
        (each.name, each.type, each.encode_name, each.default, each.default_factory)
        for each in structs.fields(kind)
    ]
    generated = ("__struct_", "__msgspec_", "__slots__", "__annotat", "__match_args__")
    members = {
        name: member
        for name, member in cast(dict[str, Any], vars(kind)).items()
        if name not in kind.__struct_fields__ and not name.startswith(generated)
    }
    config = kind.__struct_config__
    options = {name: getattr(config, name) for name in dir(config) if name[0] != "_"}
    return kind.__name__, kind.__bases__, fields, members, options


def _struct(name: str, bases: Any, fields: Any, members: Any, options: Any) -> Any:
    from msgspec import NODEFAULT, defstruct, field

    declared = [
        (key, kind, cast(Any, field)(name=encoded, default=default, default_factory=factory))
        for key, kind, encoded, default, factory in fields
    ]
    # A required field after an optional one shows that the class was keyword-only.
    required = [default is factory is NODEFAULT for *_, default, factory in fields]
    keywords = required != sorted(required, reverse=True)
    return defstruct(name, declared, bases=bases, namespace=members, kw_only=keywords, **options)
