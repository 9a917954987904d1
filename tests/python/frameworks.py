"""PyTorch, JAX and CuPy, on a GPU or else with the emulator working on their host arrays."""

import ctypes
import functools
import os
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from consumers import need_gpu
from inlay import _native
from inlay._on_arrays.call import Call

EMULATED = "fake_cuda" in os.environ.get("INLAY_CUDA_DRIVER", "")
HANDLER = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)


@functools.cache
def wait_after_each_call():
    run = Call.run

    def run_and_wait(*arguments):
        has_failed = run(*arguments)
        synchronize()
        return has_failed

    Call.run = run_and_wait


@functools.cache
def pytorch():
    (torch,) = need_gpu("torch")
    if EMULATED:
        from inlay._on_arrays import with_torch

        wait_after_each_call()
        with_torch._place = lambda _: (0, "sm_90", 0, False)
    device = "cpu" if EMULATED else "cuda"
    return SimpleNamespace(
        module=torch,
        put=lambda x: torch.tensor(x, device=device),
        get=lambda x: x.numpy(force=True),
    )


@HANDLER
def no_stream(_query):
    return None


@HANDLER
def on_the_host(frame):
    """XLA has no streams there, so Inlay's handler gets a table of functions that gives none."""
    api, handler = (
        ctypes.c_void_p.from_address(frame + 16),
        HANDLER(("inlay_array_call_xla", _native._library)),
    )
    if ctypes.c_void_p.from_address(frame + 8).value:
        return handler(frame)
    table, own = (ctypes.c_void_p * 11).from_buffer_copy(ctypes.string_at(api.value, 88)), api.value
    table[10], api.value = ctypes.cast(no_stream, ctypes.c_void_p), ctypes.addressof(table)
    error = handler(frame)
    api.value = own
    synchronize()
    return error


@functools.cache
def jax():
    (module,) = need_gpu("jax")
    module.config.update("jax_enable_x64", True)
    if EMULATED:
        module.ffi.register_ffi_target(
            "inlay_call", module.ffi.pycapsule(on_the_host), platform="cpu"
        )
    return SimpleNamespace(module=module, put=module.numpy.asarray, get=np.asarray)


class Device(nullcontext):
    id, compute_capability = 0, "90"


class HostArray(np.ndarray):
    device = Device()
    data = property(lambda self: SimpleNamespace(ptr=self.ctypes.data))
    __cuda_array_interface__ = property(lambda self: self.__array_interface__)

    def __new__(cls, shape, dtype, memory, strides):
        return super().__new__(cls, shape, dtype, memory, 0, strides)

    def get(self):
        synchronize()
        return np.array(self)


def on_device(values):
    """In the emulator's own memory, which is the host's. It is never freed."""
    address = ctypes.c_void_p()
    _native.call("inlay_device_allocate", ctypes.c_size_t(values.nbytes), ctypes.byref(address))
    memory = (ctypes.c_char * values.nbytes).from_address(address.value)
    array = HostArray(values.shape, values.dtype, memory, None)
    array[...] = values
    return array


def synchronize():
    _native.call("inlay_synchronize")


@functools.cache
def cupy():
    """Emulated, NumPy stands in for it."""
    need_gpu()
    if EMULATED:
        wait_after_each_call()
        stream = SimpleNamespace(ptr=0, is_capturing=lambda: False)
        own = {
            "ndarray": HostArray,
            "asnumpy": np.asarray,
            "cuda": SimpleNamespace(
                Device=Device,
                get_current_stream=lambda: stream,
                runtime=SimpleNamespace(deviceSynchronize=synchronize),
                UnownedMemory=lambda address, size, *_: (ctypes.c_char * size).from_address(
                    address
                ),
                MemoryPointer=lambda memory, _: memory,
            ),
            "asarray": on_device,
            "random": SimpleNamespace(
                rand=lambda *shape, dtype: np.random.rand(*shape).astype(dtype).view(HostArray)
            ),
            **{
                name: lambda *given, name=name: getattr(np, name)(*given).view(HostArray)
                for name in ("array", "empty", "zeros")
            },
        }
        sys.modules["cupy"] = SimpleNamespace(**vars(np) | own)
    module = pytest.importorskip("cupy")
    return SimpleNamespace(module=module, put=module.array, get=module.asnumpy)
