"""cuda.core, the CUDA toolkit's compilers, and the example JIT on LLVM."""

import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import inlay
from compilers import has_gpu, stack_bytes
from consumers import BUILD, EXAMPLES, check_example_runs, example, need_gpu, output_of
from inlay._kernel import pack_arguments, stream_of

LIBRARIES = {"cupy_convolution": "cupy", "torch_cholesky": "torch"}


def array_at(address, **more):
    interface = {"typestr": "<f4", "data": (address, False), "shape": (4, 4), **more}
    return SimpleNamespace(__cuda_array_interface__=interface)


@pytest.mark.parametrize("name", LIBRARIES)
def test_an_example_links(name):
    assert stack_bytes(example(name).build().cubin) == 0


@pytest.mark.parametrize("name", LIBRARIES)
def test_an_example_runs(name):
    need_gpu(LIBRARIES[name], "cuda.core")
    check_example_runs(name)


def test_a_launch_gets_large_shared_memory_and_its_scalars():
    cupy, _ = need_gpu("cupy", "cuda.core")
    source = """extern "C" __global__ void sum(double* out, int a, long long b, float c, double d) {
      extern __shared__ volatile double shared[];
      __shared__ volatile double fixed[1000];
      shared[5500] = fixed[a + 999] = a + b + double(c) + d;
      *out = shared[5500];
    }"""
    out = cupy.zeros(1)
    kernel = inlay.compile_kernel(source, [inlay.function("random")], "sum")
    for c, size in ((0.5, 45_000), (1.5, 60_000)):  # The first passes 48 KiB with the static part.
        kernel(1, 1, out, -3, 1 << 40, c, 0.25, shared_memory_size=size)
        assert out.item() == (1 << 40) - 2.75 + c


def test_arguments_take_their_parameters_sizes():
    given = [array_at(1 << 40), -1, 5, 0.5, 0.5, np.complex64(1j)]
    packed = pack_arguments(given, [8, 4, 8, 4, 8, 8])
    expected = [np.int64(1 << 40), np.int32(-1), np.int64(5), np.float32(0.5), np.float64(0.5)]
    assert [each.tobytes() for each in packed] == [each.tobytes() for each in [*expected, given[5]]]
    assert stream_of([1, array_at(0, stream=77)]) == 77


@pytest.mark.parametrize(
    ("arguments", "sizes", "message"),
    [
        ([1], [4, 4], "takes 2 arguments"),
        ([1 << 32], [4], "does not fit"),
        ([np.float64(1)], [4], "has 8 bytes"),
        ([np.zeros(4)], [8], "on the GPU"),
        ([SimpleNamespace(is_cuda=False)], [8], "not on the GPU"),
        ([array_at(0, strides=(32, 4))], [8], "not contiguous"),
    ],
)
def test_a_wrong_argument_is_named(arguments, sizes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        pack_arguments(arguments, sizes)


def test_a_wrong_kernel_is_refused():
    small, large = (inlay.function("fft", size=size, symbol="f") for size in (4, 8))
    empty = 'extern "C" __global__ void other() {}'
    for source, functions, message in [
        (empty, [small, large], "two different"),
        (empty, [small, small], "named 'kernel'"),
        ("\nint x = ;", [small], r"kernel.cu\(2\)"),
        (empty, ["fft"], "inlay.function"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            inlay.compile_kernel(source, functions)


def built(name):
    if not (BUILD / "examples" / name).exists():
        pytest.skip(f"{name} was not built")
    return BUILD / "examples" / name


def check_toolkit_example(*command):
    if has_gpu():
        assert output_of(*command) == "correct\n"
    else:
        assert output_of(*command, statuses=(77,)).startswith("linked")


def test_c_links_with_nvrtc_and_nvjitlink():
    check_toolkit_example(built("toolkit/at_run_time"), EXAMPLES / "toolkit/kernel.cuh")


def test_nvcc_links_ahead_of_time(tmp_path):
    """Runs the commands in the example's own comment."""
    carried = os.environ.get("INLAY_BITCODE_DIR")
    program = Path(carried or tmp_path, "ahead_of_time")
    if not program.exists():
        nvcc = shutil.which("nvcc")
        if not nvcc or not (Path(nvcc).parents[1] / "nvvm/lib64/libnvvm.so").exists():
            pytest.skip("there is no nvcc with its libnvvm")
        folder = shutil.copytree(EXAMPLES / "toolkit", tmp_path / "toolkit")
        commands = re.findall(r"^//   (.*)", (folder / "ahead_of_time.cu").read_text(), re.M)
        for command in commands:
            tool, *words = command.split()
            output_of(BUILD / "tools/inlay" if tool == "inlay" else tool, *words, cwd=folder)
        shutil.copy(folder / "a.out", program)
    check_toolkit_example(program)


@pytest.fixture
def jit_cubin(tmp_path):
    ptx = Path(os.environ.get("INLAY_BITCODE_DIR") or tmp_path, "llvm_jit.ptx")
    if not ptx.exists():
        ptx.write_text(output_of(built("llvm_jit")))
    assert not re.search(r"\.func|\.local", ptx.read_text())
    output_of(BUILD / "tools/inlay", "link", ptx, "--arch=sm_90", "-o", tmp_path / "jit.cubin")
    return (tmp_path / "jit.cubin").read_bytes()


def test_the_example_jit_inlines_its_fft(jit_cubin):
    assert stack_bytes(jit_cubin) == 0


def test_the_example_jit_runs(request):
    cupy, _ = need_gpu("cupy", "cuda.core")
    signals = np.random.default_rng(1).standard_normal((5, 2048), np.float32).view(np.complex64)
    power = cupy.zeros(signals.shape, np.float32)
    kernel = inlay.Kernel(request.getfixturevalue("jit_cubin"), "power_spectrum")
    kernel(5, 64, cupy.asarray(signals), power)
    expected = abs(np.fft.fft(signals.astype(complex))) ** 2
    assert abs(power.get() - expected).max() < 1e-5 * expected.max()
