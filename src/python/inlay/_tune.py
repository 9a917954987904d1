"""Finds a request's fastest settings by timing them."""

import ctypes
import json
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any, ClassVar

from inlay._functions import checked
from inlay._native import Module, _c_string, call

_Measure = CFUNCTYPE(c_void_p, c_void_p, c_char_p, c_void_p, POINTER(c_double))
_Progress = CFUNCTYPE(c_int, c_void_p, c_char_p, c_size_t, c_size_t)


class _Options(ctypes.Structure):
    _fields_: ClassVar = [
        ("work", c_char_p),
        ("arch", c_char_p),
        ("most_candidates", c_int),
        ("measure", _Measure),
        ("progress", _Progress),
        ("user", c_void_p),
    ]


@dataclass(frozen=True)
class TuneTrial:
    fields: dict[str, str]  # Those that the search chose.
    algorithm: str
    seconds: float | None = None
    error: str | None = None


@dataclass(frozen=True)
class TuneResult:
    function: Module  # The request with the winner's fields.
    winner: TuneTrial
    trials: list[TuneTrial]  # The first has the planner's own settings.


def tune(
    function: Module,
    *,
    work: str = "streaming",
    most_candidates: int = 24,
    measure: Callable[[Module], float] | None = None,
    progress: Callable[[TuneTrial, int, int], object] | None = None,
) -> TuneResult:
    """Checks and times the settings that a result of `inlay.function` leaves open.

    `measure` times a kernel of your own with a candidate and returns seconds; to reject it, it
    raises an Exception. `progress` gets each trial, the number done and the total.
    """
    function = checked(function)
    if not 1 <= most_candidates < 2**31:
        raise ValueError(f"most_candidates is {most_candidates}; it must be from 1 to 2**31 - 1")
    interruptions: list[BaseException] = []  # No exception can cross the C API.
    message = ctypes.create_string_buffer(1024)

    def on_measure(_user: int, descriptor: bytes, _code: int, seconds: Any) -> int | None:
        assert measure is not None
        try:
            fields = json.loads(descriptor)
            seconds[0] = float(measure(Module(fields.pop("op"), function.arch, **fields)))
            return None
        except BaseException as error:
            if not isinstance(error, Exception):
                interruptions.append(error)
            message.value = f"{type(error).__name__}: {error}".encode(errors="replace")[:1023]
            return ctypes.addressof(message)

    def on_progress(_user: int, trial: bytes, done: int, total: int) -> int:
        try:
            if progress is not None and not interruptions:
                progress(TuneTrial(**json.loads(trial)), done, total)
        except BaseException as error:
            interruptions.append(error)
        return len(interruptions)

    options = _Options(
        _c_string(work),
        _c_string(function.arch),
        most_candidates,
        _Measure() if measure is None else _Measure(on_measure),
        _Progress(on_progress),
    )
    text = c_char_p()
    try:
        with function._descriptor() as handle:
            call("inlay_tune", handle, byref(options), byref(text))
    except RuntimeError:
        if interruptions:
            raise interruptions[0] from None
        raise
    report = json.loads(text.value or b"")
    trials = [TuneTrial(**each) for each in report["trials"]]
    winner = trials[report["best"]]
    return TuneResult(function.replace(**winner.fields), winner, trials)
