import importlib
import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from compilers import has_gpu
from consumers import emulator
from inlay import _native, shmem
from inlay.shmem import _pe

BUILD = Path(_native.get_lib()).parent
WORLD = shmem.Teams.TEAM_WORLD
ADD, AT_LEAST = shmem.SignalOp.SIGNAL_ADD, shmem.ComparisonType.CMP_GE


def run_program(way, count, **environment):
    launcher = [BUILD / "tools/inlay", "run", "-n", str(count)] if count > 1 else []
    command = [*launcher, sys.executable, Path(__file__).with_name("shmem_program.py"), way]
    done = subprocess.run(
        command, env={**os.environ, **environment}, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(f"of {count} is done") == count


@pytest.mark.parametrize(
    ("way", "count"), [("uid", 1), ("mpi", 1), ("launcher", 3), ("launcher", 4)]
)
def test_host_calls_over_the_fake_driver(way, count):
    run_program(way, count, **emulator())


@pytest.mark.parametrize("way", ["launcher", "cupy", "torch"])
def test_host_calls_on_the_gpu(way):
    if not has_gpu() or (way != "launcher" and importlib.util.find_spec(way) is None):
        pytest.skip("there is no GPU, or not that library")
    run_program(way, 2)


def test_bad_arguments_of_init_are_named():
    for text, arguments in [
        ("backend is 'mpi'", {"backend": "mpi"}),
        ("with a uid", {"initializer_method": "uid"}),
        ("inlay run", {}),
        ("unique id", {"uid": shmem.get_unique_id(empty=True), "rank": 0, "nranks": 1}),
    ]:
        with pytest.raises(ValueError, match=text):
            shmem.init(**arguments)
    assert shmem.init_status() == shmem.InitStatus.STATUS_NOT_INITIALIZED


@pytest.fixture
def device(compiler):
    return importlib.import_module(f"inlay.shmem.device.{compiler}")


@pytest.fixture
def symmetric(cuda):
    """Makes arrays: with a GPU, on the heap of a PE that is alone."""
    if type(cuda).__name__ != "Cuda":
        yield cuda.to_device
        return
    shmem.init(uid=shmem.get_unique_id(), rank=0, nranks=1, heap_bytes=1 << 16, checked=True)

    def make(host):
        array = cuda.as_cuda_array(shmem.buffer(host.nbytes)).view(host.dtype)
        array.copy_to_device(host)
        return array

    yield make
    shmem.finalize()


def test_a_kernel_communicates_under_nvshmem4pys_names(cuda, device, symmetric):
    @cuda.jit
    def kernel(a, b, c, signal, counts):
        me = device.my_pe() + device.ask_smem(device.SmemAmount.SMEM_MINIMUM)
        device.give_smem(a)
        device.broadcast_block(team=shmem.Teams.TEAM_WORLD, dst_array=a[:0], src_array=b[:0])
        device.release_smem()
        device.put_signal_block(b, a, signal, 2, ADD, me)
        device.signal_wait(signal, AT_LEAST, 2)
        device.reduce_warp(WORLD, c[:4], b, "max")
        device.alltoall_block(WORLD, c[4:], b)
        device.atomic_add(counts, 3, me)
        device.barrier_all_block()
        if cuda.threadIdx.x == 0:
            device.p(counts[1:], device.g(counts, me) + device.team_n_pes(WORLD), me)
            device.get_peer_array(counts, me)[2] = device.atomic_fetch_inc(counts, me)

    a, b, c = (symmetric(np.arange(n, dtype=np.float32) * k) for n, k in [(6, 1), (6, 0), (8, 0)])
    signal, counts = symmetric(np.zeros(1, np.uint64)), symmetric(np.zeros(3, np.int32))
    kernel[1, 32](a, b, c, signal, counts)
    assert b"inlay_rma_attached_context" in cuda.cubins[0]
    assert c.copy_to_host().tolist() == [0, 1, 2, 3, 0, 1, 2, 3]
    assert counts.copy_to_host().tolist() == [97, 97, 96]


def test_a_loaded_kernel_is_attached_through_a_device_function(offline, device, monkeypatch):
    @offline.module.jit(device=True)
    def count():
        return device.n_pes()

    @offline.module.jit
    def kernel(out):
        out[0] = count()

    kinds = (offline.typeof(np.zeros(1)),)
    if offline.is_mlir:
        kernel.compile(kinds)
        callbacks = [*kernel._module_setup_callbacks, *kernel._module_teardown_callbacks]
    else:
        dispatcher = importlib.import_module("numba.cuda.dispatcher")
        library = dispatcher._Kernel(kernel.py_func, kinds).library
        callbacks = [*library._setup_functions, *library._teardown_functions]
    calls = []
    monkeypatch.setattr(_pe, "state", _pe.State(handle=1))
    monkeypatch.setattr(_pe, "call", lambda name, handle, kind: calls.append((name, handle.value)))
    for callback in callbacks:
        if callback.__qualname__.startswith("attached_files"):
            callback(type("Loaded", (), {"handle": 77}))
    assert calls == [("attach", 77), ("detach", 77)]


def test_a_bfloat16_travels_as_its_bits_or_is_widened(offline, device):
    @offline.module.jit
    def copy(halves, _floats):
        device.p(halves, halves[1], 0)

    @offline.module.jit
    def widen(halves, floats):
        device.barrier(floats[1])  # A team may be any number.
        device.p(floats, halves[1], 0)

    types = importlib.import_module(f"{offline.internals}.types")
    kinds = tuple(types.Array(each, 1, "C") for each in (types.bfloat16, types.float32))
    for kernel, conversion in (copy, "fpto|cvt.rzi"), (widen, "itofp|cvt.rn.f32.u"):
        kernel.compile(kinds)
        assert not re.search(conversion, kernel.inspect_asm(kinds))


def test_multicast_in_a_kernel_says_what_to_do(offline, device):
    @offline.jit
    def kernel(a):
        device.get_multicast_array(WORLD, a)[0] = 1

    with pytest.raises(Exception, match="on the host"):
        kernel[1, 1](offline.to_device(np.zeros(4)))


@pytest.mark.parametrize(
    ("text", "kind", "step"), [("one type", np.int32, 1), ("contiguous", np.float32, 2)]
)
def test_wrong_arrays_are_typing_errors(offline, device, text, kind, step):
    @offline.jit
    def kernel(a, b):
        device.put(a, b, 0)

    other = offline.device_array(4 * step, kind)[::step]
    with pytest.raises(Exception, match=text):
        kernel[1, 1](offline.device_array(4, np.float32), other)


def test_mixed_orders_and_caching_get_warnings(offline, device, monkeypatch, tmp_path):
    def kernel(a, b):
        device.put(a, b, 0)

    monkeypatch.setattr(f"{offline.internals}.core.config.CACHE_DIR", str(tmp_path))
    kinds = tuple(offline.typeof(np.zeros((2, 2), order=each)) for each in "CF")
    with pytest.warns(match="column-major"), pytest.warns(match="kernel is not cached: .*shmem"):
        offline.module.jit(cache=True)(kernel).compile(kinds)
