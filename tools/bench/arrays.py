#!/usr/bin/env python3
"""Times inlay.linalg and fftconv beside the fastest of PyTorch, JAX and CuPy. Needs a GPU.

arrays.py [batches] [gradients] [few] [fftconv] [single]
"""

import math
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import geometric_mean
from typing import Any

from inlay import linalg, signal

NAMES = ("cholesky", "solve", "inv", "qr", "eigh", "svd")
ORDERS = (3, 8, 16, 32, 64, 128, 256)
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def seconds(run: Callable[[], object]) -> float:
    """The whole call's least time, of as many rounds as fit 20 ms."""
    import torch

    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < 0.02:
        start = time.perf_counter()
        run()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def inputs(name: str, count: int, n: int) -> list[Any]:
    import torch

    a = torch.randn(count, n, n, device="cuda")
    if name in ("cholesky", "eigh"):
        a = a @ a.mT + n * torch.eye(n, device="cuda")
    return [a, torch.randn(count, n, 1, device="cuda")] if name == "solve" else [a]


def scaled(function: Callable[..., Any], convert: Callable[[Any], Any], arrays: list[Any]) -> float:
    """A peer's time for the batch, at its best rate on a growing part of it.

    Some take one matrix after the other, for minutes, and some refuse a large batch. So the part
    stops growing once a call is long and the rate has stopped rising.
    """
    count, some, best, taken = len(arrays[0]), 2, math.inf, 0.002
    while some < count:
        some = min(some * max(int(0.03 / taken), 4), count)
        try:
            taken = seconds(partial(function, *(convert(each[:some]) for each in arrays)))
        except RuntimeError as error:
            print(f"a peer fails on {some} matrices: {str(error)[:100]}")
            break
        before, best = best, min(best, taken / some)
        if taken > 0.02 and best > 0.9 * before:
            break
    return best * count


def peers(path: str, arrays: list[Any]) -> float:
    import cupy
    import jax
    import torch

    compiled = jax.jit(getattr(jax.numpy.linalg, path))
    return min(
        scaled(getattr(torch.linalg, path), lambda x: x, arrays),
        scaled(lambda *own: jax.block_until_ready(compiled(*own)), jax.dlpack.from_dlpack, arrays),
        scaled(getattr(cupy.linalg, path), cupy.asarray, arrays),
    )


def report(label: str, own: float, peer: float) -> float:
    print(
        f"{label}: {own * 1e3:.3f} ms, peer {peer * 1e3:.3f} ms, {peer / own:.2f} times", flush=True
    )
    return peer / own


def batches() -> None:
    with ThreadPoolExecutor() as pool:  # The first calls compile.
        calls = (
            partial(getattr(linalg, name), *inputs(name, 1, n)) for name in NAMES for n in ORDERS
        )
        list(pool.map(lambda call: call(), calls))
    for name in NAMES:
        ratios = []
        for n in ORDERS:
            count = max(2**25 // n**2, 528)
            arrays = inputs(name, count, n)
            own = seconds(partial(getattr(linalg, name), *arrays))
            ratios.append(report(f"{name} {count} x {n}", own, peers(name, arrays)))
        print(f"{name}: geometric mean {geometric_mean(ratios):.2f}")


def gradients() -> None:
    import torch

    def both_ways(function: Callable[..., Any], arrays: list[Any]) -> None:
        results = function(*arrays)
        results = results if isinstance(results, tuple) else (results,)
        torch.autograd.grad(sum((each**3).sum() for each in results), arrays)

    for name in ("cholesky", "solve", "eigh"):
        ratios = []
        for n in ORDERS:
            count = max(2**25 // n**2, 528)
            if name == "eigh":  # PyTorch refuses more, and above order 32 takes one at a time.
                count = min(count, 16384 if n <= 32 else 132)
            arrays = [each.requires_grad_() for each in inputs(name, count, n)]
            own, peer = (
                seconds(partial(both_ways, getattr(each, name), arrays))
                for each in (linalg, torch.linalg)
            )
            ratios.append(report(f"{name} {n}, with its gradient, beside PyTorch", own, peer))
        print(f"{name}: geometric mean {geometric_mean(ratios):.2f}")


def beside_pytorch(count: int, *orders: int) -> None:
    import torch

    for name in NAMES:
        for n in orders:
            arrays = inputs(name, count, n)
            own, peer = (
                seconds(partial(getattr(each, name), *arrays)) for each in (linalg, torch.linalg)
            )
            report(f"{name} {count} x {n}, beside PyTorch", own, peer)


def fftconv() -> None:
    import cupy
    import jax
    import torch

    def separate(fft: Any, x: Any, h: Any) -> Any:
        n = 2 * x.shape[-1]
        return fft.irfft(fft.rfft(x, n) * fft.rfft(h, n), n)[..., : n - 1]

    for n in (1024, 4096, 16384, 65536):
        arrays = (
            torch.randn(2**26 // n // 16, 16, n, device="cuda"),
            torch.randn(16, n, device="cuda"),
        )
        compiled = partial(
            jax.jit(partial(separate, jax.numpy.fft)), *map(jax.dlpack.from_dlpack, arrays)
        )
        peer = min(
            seconds(partial(separate, torch.fft, *arrays)),
            seconds(partial(separate, cupy.fft, *map(cupy.asarray, arrays))),
            seconds(partial(lambda run: run().block_until_ready(), compiled)),
        )
        report(f"fftconv {n}", seconds(partial(signal.fftconv, *arrays)), peer)


PARTS: dict[str, Callable[[], None]] = {
    "batches": batches,
    "gradients": gradients,
    "few": partial(beside_pytorch, 4, 32),
    "fftconv": fftconv,
    "single": partial(beside_pytorch, 1, 32, 64, 128, 256, 512),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
