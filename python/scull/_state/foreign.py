"""What is known of the code and the objects of libraries, which are not followed."""

import functools
import sys
import types
from typing import Any

# The globals and the classes of these hold no state of the user's.
_LIBRARIES = {"jax", "jaxlib", "ml_dtypes", "numpy", "paddle", "scipy", "scull", "torch"}
# Under pytest each `assert` names these, and following them would take hours.
_LIBRARIES |= {"_pytest", "pytest"}


class Holder:
    """An object of Scull's that keeps functions or values of the user's."""

    def _list_held(self) -> tuple[Any, ...]:
        """The attributes that its code may read while a function is traced."""
        raise NotImplementedError


@functools.cache
def is_library(module: str) -> bool:
    package = module.partition(".")[0]
    if package not in sys.stdlib_module_names:
        return package in _LIBRARIES
    # A script may have the name of a module that it hides.
    path = getattr(sys.modules.get(package), "__file__", None)
    return path is None or path.startswith(sys.base_prefix)


def is_ours(definition: Any) -> bool:
    return str(definition.__module__).startswith("scull.")


def is_opaque(kind: type) -> bool:
    """Whether code of a library, which is not followed, may read an instance's attributes."""
    return any(
        is_library(str(base.__module__))
        and not vars(base).keys().isdisjoint(("__call__", "__getattr__", "__getitem__"))
        for base in kind.__mro__
    )


def is_foreign(value: Any) -> bool:
    """Whether calling it runs code that is neither followed nor Scull's."""
    if isinstance(value, types.FunctionType):
        module = str(value.__globals__.get("__name__"))
    else:
        module = str((value if isinstance(value, type) else type(value)).__module__)
    # A framework's layer hands its arguments to `forward`.
    is_layer = hasattr(type(value), "forward")
    return is_library(module) and module.partition(".")[0] != "scull" and not is_layer


@functools.lru_cache(maxsize=1024)
def find_attributes(kind: type, methods: frozenset[str]) -> frozenset[str]:
    """The names that a library's methods of a class use, themselves or through its others."""
    bases = [base for base in kind.__mro__ if is_library(str(base.__module__))]
    found, pending = set(methods), list(methods)
    while pending:
        name = pending.pop()
        for base in bases:
            member = vars(base).get(name)
            function = member.fget if isinstance(member, property) else member
            if isinstance(function, types.FunctionType):
                new = set(function.__code__.co_names) - found
                found |= new
                pending += new
    return frozenset(found)
