"""Where the arguments of each call go: into code that is followed, to Scull, or out of sight.

A call is trusted only if all that its callee may be is known not to look at an array's elements.
"""

import builtins
from dataclasses import dataclass, field

import numpy as np

from .flow import (
    CONTAINER_METHODS,
    ESCAPED,
    EVERY,
    HIDDEN,
    LAYER_METHODS,
    METADATA,
    PARTIAL,
    QUERIES,
    SPREAD,
    Call,
    Usage,
    Value,
    name_argument,
    name_result,
)

# These hand an array on, or give a new one, which the trace notices when an op takes it.
_BLIND_BUILTINS = {
    "abs", "callable", "dict", "enumerate", "getattr", "globals", "iter", "list", "next", "pow",
    "print", "reversed", "slice", "sum", "super", "tuple", "vars", "zip", *QUERIES,
    *(name for name in vars(builtins) if name.endswith("Error")),
}  # fmt: skip
_BLIND_METHODS = {
    "all", "any", "astype", "clip", "contiguous", "defvjp", "detach",
    "expand", "flatten", "keys", "max", "mean", "min", "permute", "ravel", "reshape",
    "squeeze", "std", "sum", "swapaxes", "t", "to", "transpose", "unsqueeze", "var", "view",
    *CONTAINER_METHODS, *LAYER_METHODS, *METADATA,
}  # fmt: skip
_PRYING_BUILTINS = vars(builtins).keys() - _BLIND_BUILTINS
_PRYING_METHODS = vars(np.ndarray).keys() - _BLIND_METHODS


@dataclass
class Callees:
    """The names under which each kind of callable was found, besides the code that is followed."""

    # Scull's own, and the classes and layers that only hand their arguments to the user's code.
    trusted: set[str] = field(default_factory=set)
    foreign: set[str] = field(default_factory=set)
    # These have their first arguments already.
    partial: set[str] = field(default_factory=lambda: {PARTIAL})
    class_members: set[str] = field(default_factory=set)
    # The globals that are not bound, and so are builtins.
    builtins: set[str] = field(default_factory=lambda: {"AssertionError"})
    # Each call and callee that are linked already, and in which way.
    linked: set[tuple[Call, str, bool, bool]] = field(default_factory=set)


def _count_objects(usage: Usage) -> int:
    return sum(map(len, usage.objects.values()))


def link_calls(usage: Usage, callees: Callees) -> None:
    """Lets each call's arguments flow into the parameters of its callees, or to `ESCAPED`."""
    count = None
    # An argument may be a function that the callee calls.
    while count != (count := _count_objects(usage)):
        distinct = {call.callee.objects for call in usage.calls}
        origins = {objects: usage.find_objects(*objects) for objects in distinct}
        for call in usage.calls:
            _link_call(usage, call, origins[call.callee.objects], callees)
    for call in usage.calls:
        if not _is_trusted(usage, call, origins[call.callee.objects], callees):
            for value in call.arguments:
                usage.link(ESCAPED, value)
            if call.callee.is_attribute and call.callee.objects.isdisjoint(callees.foreign):
                # A library's method may compute with the arrays that its object holds.
                usage.sources[call.result].add(HIDDEN)
        elif not call.callee.is_attribute or call.callee.head not in _PRYING_METHODS:
            continue
        usage.link(ESCAPED, Value(call.callee.names))


def _link_call(usage: Usage, call: Call, origins: set[str], callees: Callees) -> None:
    is_spread = call.is_spread or not origins.isdisjoint(callees.partial)
    # In `Base.method(self, x)` the first argument is the receiver.
    is_unbound = not call.callee.objects.isdisjoint(callees.class_members)
    for function in origins & usage.functions:
        if (call, function, is_spread, is_unbound) in callees.linked:
            continue
        callees.linked.add((call, function, is_spread, is_unbound))
        usage.link_name(call.result, name_result(function))
        shifted = enumerate(call.arguments[1:] if is_unbound else ())
        for position, value in (*enumerate(call.arguments), *shifted):
            usage.link(name_argument(function, SPREAD if is_spread else position), value)
            usage.link(name_argument(function, EVERY), value)


def _is_trusted(usage: Usage, call: Call, origins: set[str], callees: Callees) -> bool:
    head = call.callee.head
    if head and any(each.endswith(".") for each in call.callee.objects & callees.trusted):
        # It is an attribute of the package, whatever else has its name.
        return True
    used_builtins = (origins - {head} if call.callee.is_attribute else origins) & callees.builtins
    if origins & callees.foreign or used_builtins & _PRYING_BUILTINS:
        return False
    is_blind = head in (_BLIND_METHODS if call.callee.is_attribute else used_builtins)
    return is_blind or bool(origins & usage.functions or origins & callees.trusted)
