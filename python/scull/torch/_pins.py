"""Notices in a graph that a function's closure has changed.

A pin ties a backward pass to its forward pass, as `scull._frozen.pin` does, but is a tensor. A seal
ties an exported program to its export, which may have set variables that nothing sets again.
"""

import itertools
import uuid
import weakref

import torch
from torch._subclasses.fake_tensor import FakeTensor

import scull
from scull import _native
from scull._closure import State
from scull._frozen import measure_arrays, refuse_change
from scull._state.guards import Guard, Kind

# A state lives as long as the trace that depends on it.
_states: weakref.WeakValueDictionary[int, State] = weakref.WeakValueDictionary()
# By `id`, which a later state may have again.
_serials: dict[int, int] = {}
_counter = itertools.count(1)
_seals: dict[str, _native.Guards] = {}


def make_pin(state: State | None) -> torch.Tensor:
    words = [0, 0]
    if state is not None:
        if id(state) not in _serials:
            _serials[id(state)] = serial = next(_counter)
            _states[serial] = state
            weakref.finalize(state, _serials.pop, id(state), None)
        words = [_serials[id(state)], hash(measure_arrays(state))]
    return torch.tensor(words, dtype=torch.int64, device="cpu")


def check_pin(pin: torch.Tensor) -> None:
    serial, digest = pin.tolist()
    if not serial:
        return
    state = _states.get(serial)
    if not state or not _native.Guards(state.guards).hold():
        refuse_change()
    if hash(measure_arrays(state)) != digest:
        refuse_change()


def make_seal(state: State) -> str:
    def lasts(guard: Guard) -> bool:
        # An export adds to a module, and swaps its tensors for fakes, only while it runs.
        held = guard.expected if guard.kind is Kind.MEMBERS else (guard.expected,)
        return guard.kind is not Kind.SUMMARY and not any(isinstance(x, FakeTensor) for x in held)

    seal = uuid.uuid4().hex
    _seals[seal] = _native.Guards(tuple(filter(lasts, state.guards)))
    return seal


def check_seal(seal: str, label: str) -> None:
    if seal in _seals and not _seals[seal].hold():
        raise scull.TraceError(
            f"what {label} closes over has changed since it was exported: pass that as an argument"
        )
