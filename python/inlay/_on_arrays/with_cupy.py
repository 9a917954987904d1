"""CuPy's arrays."""

import functools
from typing import Any

import cupy

from inlay._on_arrays.call import Form, call_for

xp = cupy
common_type = cupy.promote_types
# CuPy's pool would hand out again what a graph still reads and writes.
_captured: list[Any] = []


def astype(array: Any, kind: Any) -> Any:
    return array.astype(kind, copy=False)


def zeros(shape: tuple[int, ...], like: Any) -> Any:
    with like.device:
        return cupy.zeros(shape, like.dtype)


@functools.cache
def _arch(device: int) -> str:
    return f"sm_{cupy.cuda.Device(device).compute_capability}"


def apply(function: str, check: bool, inputs: list[Any]) -> Any:
    devices = sorted({each.device.id for each in inputs})
    if len(devices) > 1:
        raise ValueError(f"the arrays are on the GPUs {devices}; they must be on one")
    with inputs[0].device:
        # A field of a record array can have strides that are not whole elements.
        inputs = [
            each.copy() if any(step % each.itemsize for step in each.strides) else each
            for each in inputs
        ]
        forms = (
            Form(each.dtype.name, each.shape, tuple(step // each.itemsize for step in each.strides))
            for each in inputs
        )
        call, stream = (
            call_for(function, _arch(devices[0]), tuple(forms)),
            cupy.cuda.get_current_stream(),
        )
        outputs = [cupy.empty(each.shape, each.type) for each in call.results]
        addresses = [each.data.ptr for each in inputs + outputs]
        *results, info, _ = outputs
        if is_captured := stream.is_capturing():
            _captured.extend(inputs + outputs)
        if call.run(addresses, stream.ptr, devices[0], check and not is_captured):
            raise call.failure(cupy.asnumpy(info))
    return results
