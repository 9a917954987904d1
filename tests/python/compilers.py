"""Both Numba compilers, with a GPU or without. No kernel may use local memory."""

import functools
import importlib
import struct
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from inlay import _native
from inlay.device import _jit

COMPILERS = ["numba", "numba_cuda_mlir"]
_STACK_SIZE_ATTRIBUTE = 0x12


class Linked(Exception):
    """A test without a GPU has linked its kernels, and has come to their results."""


@functools.cache
def has_gpu():
    return (
        subprocess.run(
            [sys.executable, "-c", "from inlay import _native; _native.query('arch')"],
            capture_output=True,
            check=False,
        ).returncode
        == 0
    )


def stack_bytes(cubin):
    """The largest stack of a kernel, from the section .nv.info."""
    (first,), (size, count, names) = (
        struct.unpack_from("Q", cubin, 0x28),
        struct.unpack_from("3H", cubin, 0x3A),
    )
    sections = [struct.unpack_from("I20xQQ", cubin, first + i * size) for i in range(count)]
    position, length = next(
        each[1:]
        for each in sections
        if cubin.startswith(b".nv.info\0", sections[names][1] + each[0])
    )
    sizes, end = [], position + length
    while position < end:
        form, attribute, data_bytes = struct.unpack_from("BBH", cubin, position)
        if attribute == _STACK_SIZE_ATTRIBUTE:
            sizes.append(struct.unpack_from("I", cubin, position + 8)[0])
        position += 4 + (data_bytes if form == 4 else 0)
    return max(sizes)


class Cuda:
    """A compiler's `cuda` module that checks each kernel before it launches it."""

    def __init__(self, compiler):
        self.module = importlib.import_module(f"{compiler}.cuda")
        self.is_mlir = compiler != "numba"
        self.internals = "numba_cuda_mlir.numba_cuda" if self.is_mlir else "numba.cuda"
        self.cubins = []

    def __getattr__(self, name):
        return getattr(self.module, name)

    def typeof(self, value):
        return importlib.import_module(f"{self.internals}.typing.typeof").typeof(value)

    def with_batch_last(self, host):
        whole, view = self.to_device(host), np.moveaxis(host, 0, -1)
        fields = {**whole.__cuda_array_interface__, "shape": view.shape, "strides": view.strides}
        return self.module.from_cuda_array_interface(fields, owner=whole)

    def jit(self, function=None, **options):
        if function is None:
            return functools.partial(self.jit, **options)
        function = _with_module(function, self)
        kernel = self.module.jit(**options)(function)
        return kernel if options.get("device") else _Kernel(self, kernel)

    def check(self, kernel, arguments):
        cubin = self.cubin(kernel, tuple(map(self.typeof, arguments)))
        assert stack_bytes(cubin) == 0
        self.cubins.append(cubin)

    def cubin(self, kernel, types):
        compiled = kernel.compile(types)
        return (
            compiled.metadata["cubin"] if self.is_mlir else bytes(compiled.library.get_cubin().code)
        )

    def launch(self, kernel, shape, arguments):
        self.check(kernel, arguments)
        kernel[shape](*arguments)
        self.module.synchronize()


def _with_module(function, cuda):
    """The function with the compiler's own module in place of `cuda`."""
    cells = tuple(
        type(cell)(cuda.module) if cell.cell_contents is cuda else cell
        for cell in function.__closure__ or ()
    )
    return type(function)(
        function.__code__,
        {**function.__globals__, "cuda": cuda.module},
        function.__name__,
        function.__defaults__,
        cells,
    )


class _Kernel:
    def __init__(self, cuda, kernel):
        self.cuda, self.kernel = cuda, kernel

    def __getattr__(self, name):
        return getattr(self.kernel, name)

    def __getitem__(self, shape):
        return lambda *arguments: self.cuda.launch(self.kernel, shape, arguments)


class _FakeDeviceArray:
    def __init__(self, cuda, host):
        self.cuda, self.host = cuda, host
        self.shape, self.dtype, self.strides = host.shape, host.dtype, host.strides
        self._numba_type_ = cuda.typeof(host)
        self.__cuda_array_interface__ = {**host.__array_interface__, "data": (1 << 20, False)}

    def __getitem__(self, index):
        return _FakeDeviceArray(self.cuda, self.host[index])

    def copy_to_host(self):
        assert self.cuda.cubins
        raise Linked


class _OfflineCuda(Cuda):
    def to_device(self, host):
        assert host.flags.forc, "Numba copies no other array"
        return _FakeDeviceArray(self, host)

    def with_batch_last(self, host):
        return _FakeDeviceArray(self, np.moveaxis(host, 0, -1))

    def device_array(self, shape, dtype=np.float64):
        return self.to_device(np.empty(shape, dtype))

    def synchronize(self):
        pass

    def cubin(self, kernel, types):
        if self.is_mlir:
            return super().cubin(kernel, types)
        built = importlib.import_module("numba.cuda.dispatcher")._Kernel(
            kernel.py_func, types, **kernel.targetoptions
        )
        return bytes(built.library.get_cubin().code)

    def launch(self, kernel, shape, arguments):
        self.check(kernel, arguments)


def on_gpu(compiler, monkeypatch):
    pytest.importorskip(compiler)
    cuda = Cuda(compiler)
    monkeypatch.setattr(_jit, "_compilers", [cuda])
    return cuda


def linking_only(compiler, monkeypatch):
    """For an sm_90 that is not there."""
    pytest.importorskip(compiler)
    cuda = _OfflineCuda(compiler)
    context = SimpleNamespace(device=SimpleNamespace(compute_capability=(9, 0), id=0))
    monkeypatch.setattr(f"{cuda.internals}.cudadrv.devices.get_context", lambda: context)
    monkeypatch.setattr(f"{cuda.internals}.dispatcher.get_current_device", lambda: context.device)
    if not cuda.is_mlir:  # Its dispatcher loads what it has compiled.
        monkeypatch.setattr("numba.cuda.dispatcher._Kernel.bind", lambda it: it.library.get_cubin())
    monkeypatch.setattr(_jit, "_compilers", [cuda])
    monkeypatch.setattr(_native.Module, "prepare_pipeline", lambda *_, **__: bytes(320))
    return cuda
