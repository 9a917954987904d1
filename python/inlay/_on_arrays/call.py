"""The library's calls on arrays. A function is its name and options, as in "cholesky upper"."""

import ctypes
import functools
from collections.abc import Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any, ClassVar, NamedTuple

import numpy as np

from inlay import _native


class LinAlgError(np.linalg.LinAlgError):
    """A matrix that the function fails on. `index` is its place in the batch."""

    index: tuple[int, ...] = ()


class Form(NamedTuple):
    type: str
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None = None  # In elements.


class _Form(ctypes.Structure):
    _fields_: ClassVar = [
        ("type", c_char_p),
        ("rank", c_size_t),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
    ]


def _as_c(form: Form) -> _Form:
    axes = c_int64 * len(form.shape)
    return _Form(
        form.type.encode(),
        len(form.shape),
        axes(*form.shape),
        axes(*form.strides) if form.strides else None,
    )


class Call:
    """`results` ends with the problems' info and the workspace."""

    def __init__(self, function: str, arch: str, inputs: tuple[Form, ...]) -> None:
        self._name, self._handle = function.split()[0], c_void_p()
        forms = (_Form * len(inputs))(*map(_as_c, inputs))
        _native.call(
            "inlay_array_call_create",
            function.encode(),
            forms,
            c_size_t(len(forms)),
            arch.encode(),
            byref(self._handle),
        )
        found, count = POINTER(_Form)(), c_size_t()
        _native.call("inlay_array_call_results", self._handle, byref(found), byref(count))
        self.results = [
            Form(each.type.decode(), tuple(each.shape[: each.rank]))
            for each in found[: count.value]
        ]
        self._addresses = c_void_p * (len(inputs) + count.value)

    def __del__(self, destroy: Any = _native._library.inlay_array_call_destroy) -> None:
        destroy(self._handle)

    def run(self, addresses: Sequence[int], stream: int, device: int, check: bool) -> bool:
        """With `check` it waits, and says whether a problem failed. Missing addresses are null."""
        arguments = self._handle, self._addresses(*addresses), c_void_p(stream), device
        if not check:
            _native.call("inlay_array_call_run", *arguments)
            return False
        has_failed = c_int()
        _native.call("inlay_array_call_run_and_check", *arguments, byref(has_failed))
        return has_failed.value != 0

    def failure(self, info: Any) -> LinAlgError:
        """Of the first element of this NumPy array that is not zero."""
        index, text = tuple(map(int, np.argwhere(info)[0])), c_char_p()
        _native.call("inlay_array_call_failure", self._handle, int(info[index]), byref(text))
        which = f"matrix {list(index)}" if index else "the matrix"
        error = LinAlgError(f"{self._name} fails on {which}: {(text.value or b'').decode()}")
        error.index = index
        return error


call_for = functools.lru_cache(maxsize=1024)(Call)


def own_ranks(function: str) -> tuple[int, ...]:
    """The axes of each input that are not the batch."""
    if function.startswith(("fftconv", "dct")):
        return 1, 1
    gradients = {
        "cholesky_gradient": (2, 2),
        "solve_gradient": (2, 2, 2),
        "eigh_gradient": (2, 2, 1, 1),
    }
    return gradients.get(function, (2, 2, 1))
