#!/usr/bin/env python3
"""Times solvers over all orders, beside PyTorch and NVIDIA's batched routines, and plots them."""

import argparse
import ctypes
import json
import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import inlay

LARGEST = {"potrf": 512, "getrf": 512, "geqrf": 512, "heev": 256, "gesvd": 256, "geev": 64}
JOBS = {"heev": "overwrite", "gesvd": "overwrite,some", "geev": "all"}
PEER_ORDERS = {
    "potrf": (256, 512),
    "getrf": (256, 512),
    "geqrf": (256,),
    "heev": (128,),
    "geev": (3, 16, 32),
}
MULTIPROCESSORS = 132
WORDS = {"f32": 1, "f64": 2, "int32": 1, "complex f32": 2, "complex f64": 4}


class Case(NamedTuple):
    function: str
    precision: str
    order: int
    memory: str  # With "shared", the kernel moves the matrices there and back.

    @property
    def is_at_limit(self) -> bool:
        """The planner's largest order is checked too, in one wave of blocks."""
        return self.order > LARGEST[self.function]


class Built(NamedTuple):
    case: Case
    kernel: inlay.Kernel
    traits: dict[str, Any]
    algorithm: str
    shared_bytes: int


def build(case: Case, **fields: object) -> Built:
    solver = inlay.function(
        "solver",
        function=case.function,
        size=case.order,
        precision=case.precision,
        job=JOBS.get(case.function),
        operand_memory=case.memory,
        batches_per_block="suggested",
        leading_dimensions="suggested" if case.memory == "shared" else None,
        symbol="solve",
        **fields,
    )
    traits, words = solver.traits, 0
    parameters, arguments, loads, stores = [], [], "", ""
    for name in traits["arguments"].split(","):
        if name == "workspace":
            arguments.append(f"chip + {words}")
            words += -(-traits["workspace_size"] * WORDS[case.precision] // 4) * 4
            continue
        size = WORDS[traits[f"{name}_type"]]
        batches, rows, columns = traits[f"{name}_shape"]
        parameters.append(f"void* {name}")
        place = f"(int*){name} + blockIdx.x * size_t{{{batches * rows * columns * size}}}"
        if case.memory == "global" or name == "info" or rows == 0:
            arguments.append(place)
            continue
        pitch = traits[f"{name}_strides"][2] * size
        move = f"{batches * columns}, {rows * size}, {pitch}>({place}, chip + {words});"
        loads += f"move<true, {move}" if name == "a" else ""
        stores += f"move<false, {move}"
        arguments.append(f"chip + {words}")
        words += -(-batches * columns * pitch // 4) * 4
    source = f"""constexpr int threads = solve_traits::block_size;
    template <bool Loads, int Lines, int Length, int Pitch>
    __device__ void move(int* far, int* near) {{
    #pragma unroll 8
      for (unsigned i = threadIdx.x; i < Lines * Length; i += threads) {{
        int& own = near[i / Length * Pitch + i % Length];
        if (Loads) own = far[i]; else far[i] = own;
      }}
    }}
    extern "C" __global__ void __launch_bounds__(threads) kernel({", ".join(parameters)}) {{
      extern __shared__ __align__(16) int chip[];
      {loads} solve({", ".join(arguments)}); {stores}
    }}"""
    kernel = inlay.compile_kernel(source, [solver])
    return Built(case, kernel, traits, solver.manifest["algorithm"], 4 * words)


def seconds(run: Callable[[], object], reset: Callable[[], object], rounds: int = 3) -> float:
    import torch

    times = []
    for _ in range(rounds):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        reset()
        start.record()
        run()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1e-3)
    return float(min(times))


def matrices(case: Case, count: int) -> Any:
    """Each is the transpose of its column-major matrix. They repeat after 61."""
    import torch

    kind = torch.float32 if case.precision == "f32" else torch.float64
    a = torch.randn(61, case.order, case.order, dtype=kind, device="cuda")
    if case.function in ("potrf", "heev"):
        a = a @ a.mT / case.order + torch.eye(case.order, device="cuda") / 10
        a = (a + a.mT) / 2
    return a[torch.arange(count, device="cuda") % 61]


def residual(function: str, given: Any, out: dict[str, Any]) -> float:
    """Of the last matrices, over the order and the unit roundoff."""
    import torch

    n, roundoff = given.shape[-1], torch.finfo(given.dtype).eps / 2
    a = given[-2:].mT.double()
    r = {name: each[-2:].mT for name, each in out.items()}
    f, eye = r["a"].double(), torch.eye(n, device="cuda")
    if function == "potrf":
        product = f.tril() @ f.tril().mT
    elif function == "getrf":
        order, lower, upper = torch.lu_unpack(f, r["ipiv"][..., 0].contiguous())
        product = order @ lower @ upper
    elif function == "geqrf":
        product = torch.linalg.householder_product(f, r["tau"][..., 0].double()) @ f.triu()
    elif function == "heev":
        a, product = a + eye, (f * (r["lambda"].mT.double() + 1)) @ f.mT
    elif function == "gesvd":
        product = (f * r["sigma"].mT) @ r["vt"].double()
    else:
        a, product = a.cdouble() @ r["v"].cdouble(), r["v"] * r["lambda"].mT
    return float((a - product).norm() / a.norm() / n / roundoff)


def measure(built: Built) -> dict[str, Any]:
    import torch

    case, traits = built.case, built.traits
    slowness = 8 if case.function in JOBS else 1
    each = traits["batches_per_block"]
    waves = max(2**27 // slowness // case.order**2 // each // MULTIPROCESSORS // 12, 1) * 12
    blocks = MULTIPROCESSORS * (1 if case.is_at_limit else waves)
    given, out = matrices(case, blocks * each), {}
    kinds = {"int32": torch.int32, "complex f32": torch.complex64, "complex f64": torch.complex128}
    for name in traits["arguments"].replace("workspace,", "").split(","):
        _, rows, columns = traits[f"{name}_shape"]
        kind = kinds.get(traits[f"{name}_type"], given.dtype)
        out[name] = torch.empty(len(given), columns, rows, dtype=kind, device="cuda")

    def run() -> None:
        built.kernel(
            blocks, traits["block_dim"], *out.values(), shared_memory_size=built.shared_bytes
        )

    time = seconds(run, lambda: out["a"].copy_(given), 1 if case.is_at_limit else 2) / len(given)
    error = residual(case.function, given, out)
    if not error < 30 or ("info" in out and out["info"].any()):
        raise ArithmeticError(f"{case} is wrong: its ratio is {error}")
    return {**case._asdict(), "seconds": time, "algorithm": built.algorithm}


@cache
def _library(name: str, soname: str) -> Callable[..., None]:
    library, handle = ctypes.CDLL(soname), ctypes.c_void_p()
    getattr(library, name)(ctypes.byref(handle))

    def call(function: str, *arguments: Any) -> None:
        words = [ctypes.c_void_p(x.data_ptr()) if hasattr(x, "data_ptr") else x for x in arguments]
        if status := getattr(library, function)(handle, *words):
            raise RuntimeError(f"{function} failed with status {status}")

    return call


def peers(case: Case) -> dict[str, float]:
    """Seconds for an f32 matrix. Routines that take one at a time get a smaller batch."""
    import torch

    blas = _library("cublasCreate_v2", "libcublas.so.13")
    solver = _library("cusolverDnCreate", "libcusolver.so.12")
    n, count, few = case.order, 12 * MULTIPROCESSORS, 32
    given = matrices(case, count)
    a, values = given.clone(), torch.empty(count, n, device="cuda")
    ipiv, info = (torch.empty(count, size, dtype=torch.int32, device="cuda") for size in (n, 1))
    each_a, each_tau = (
        x.data_ptr() + torch.arange(count, device="cuda") * x.stride(0) * 4 for x in (a, values)
    )
    runs: dict[str, tuple[int, Callable[[], object]]] = {}
    if case.function == "potrf":
        runs["PyTorch"] = count, lambda: torch.linalg.cholesky_ex(a.mT)
        runs["cuSOLVER"] = (
            count,
            lambda: solver("cusolverDnSpotrfBatched", 0, n, each_a, n, info, count),
        )
    elif case.function == "getrf":
        runs["PyTorch"] = count, lambda: torch.linalg.lu_factor_ex(a.mT)
        runs["cuBLAS"] = count, lambda: blas("cublasSgetrfBatched", n, each_a, n, ipiv, info, count)
    elif case.function == "geqrf":
        bad = ctypes.byref(ctypes.c_int())
        runs["PyTorch"] = count, lambda: torch.geqrf(a.mT)
        runs["cuBLAS"] = (
            count,
            lambda: blas("cublasSgeqrfBatched", n, n, each_a, n, each_tau, bad, count),
        )
    elif case.function == "heev":
        long, sizes = ctypes.c_int64, (ctypes.c_size_t(), ctypes.c_size_t())
        problem = None, 1, 0, long(n), 0, a, long(n), 0, values, 0
        solver(
            "cusolverDnXsyevBatched_bufferSize", *problem, *map(ctypes.byref, sizes), long(count)
        )
        work, host = (
            torch.empty(size.value, dtype=torch.uint8, device=place)
            for size, place in zip(sizes, ("cuda", "cpu"), strict=True)
        )
        rest = work, sizes[0], host, sizes[1], info, long(count)
        runs["PyTorch"] = few, lambda: torch.linalg.eigh(a[:few])
        runs["cuSOLVER"] = count, lambda: solver("cusolverDnXsyevBatched", *problem, *rest)
    else:
        runs["PyTorch"] = 8 * few, lambda: torch.linalg.eig(a[: 8 * few])
    return {
        name: seconds(run, lambda: a.copy_(given), 2) / size for name, (size, run) in runs.items()
    }


def all_cases() -> list[Case]:
    cases = [Case("geev", "f32", n, "shared") for n in (3, 8, 16, 32, 64)]
    for function in ("potrf", "getrf", "geqrf", "heev", "gesvd"):
        for precision in ("f32", "f64"):
            for n in (*range(16, LARGEST[function] + 1, 8), 2 * LARGEST[function]):
                square = 4 * WORDS[precision] * n * (n + 2) * (2 if function == "gesvd" else 1)
                is_staged = square < 210 << 10 if function in JOBS else n < 32
                cases.append(Case(function, precision, n, "shared" if is_staged else "global"))
    return sorted(cases, key=lambda case: case.is_at_limit)


def plot(rows: list[dict[str, Any]], path: Path) -> None:
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(1, 5, figsize=(15, 3.4), sharey=True, layout="constrained")
    for axis, function in zip(axes, LARGEST, strict=False):
        for precision in ("f32", "f64"):
            own = [x for x in rows if (x["function"], x["precision"]) == (function, precision)]
            own = [x for x in own if x["order"] <= LARGEST[function]]
            axis.loglog(
                [x["order"] for x in own], [x["seconds"] * 1e6 for x in own], ".-", label=precision
            )
        ticks = [2**i for i in range(4, int(math.log2(LARGEST[function])) + 1)]
        axis.set(title=function, xlabel="order", xticks=ticks, xticklabels=ticks)
        axis.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
    axes[0].set_ylabel("microseconds a matrix")
    axes[0].legend()
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets solver_orders.json and solver_orders.png")
    folder, rows = parser.parse_args().folder, []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        kernels = list(pool.map(build, all_cases()))
    for built in kernels:
        row = measure(built)
        if built.case.precision == "f32" and row["order"] in PEER_ORDERS.get(row["function"], ()):
            row["peers"] = peers(built.case)
        print(row, flush=True)
        rows.append(row)
        (folder / "solver_orders.json").write_text(json.dumps(rows))
    plot(rows, folder / "solver_orders.png")


if __name__ == "__main__":
    main()
