#!/usr/bin/env python3
"""Times the kernel of examples/attention.cpp beside PyTorch's SDPA. Needs a GPU."""

import functools
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import inlay
from solver_orders import seconds

SEQUENCES, HEADS, LENGTH, ROUNDS = 4, 16, 4096, 15
# For each head size: queries and keys of a tile, threads, and stages. The first is the example's.
SHAPES = {d: [(d, 128, 2 * d, stages) for stages in (2, 3)] for d in (64, 128)}


def kernel_of(example: str) -> str:
    text = (Path(__file__).parents[2] / "examples" / example).read_text()
    return text.partition('R"(')[2].partition(')";')[0]


def build(d: int, queries: int, keys: int, threads: int, stages: int) -> tuple[Any, Any, Any]:
    """The two products, and the kernel."""
    score = inlay.function(
        "matmul",
        size=(queries, keys, d),
        precision="bf16",
        arrangement="row_major,col_major,row_major",
        execute_api="tensors",
        shared_layout="suggested",
        fragment_rows="warp",
        block_dim=threads,
        pipeline_depth=stages,
        symbol="score",
    )
    mix = score.replace(
        size=(queries, d, keys), arrangement="row_major", a_memory="registers", symbol="mix"
    )
    source = kernel_of("attention.cpp")
    return (
        score,
        mix,
        inlay.compile_kernel(source, [score, mix], options="-ftz=true", link_options="-ftz=1"),
    )


def launcher(shape: tuple[int, int, int, int], causal: bool, *arrays: Any) -> Callable[[], None]:
    q, k, v, out, starts = arrays
    (_, tokens, d), (queries, _, threads, _) = q.shape, shape
    score, mix, kernel = build(d, *shape)
    batches = {"batches": HEADS, "b_batch_stride": tokens * d}
    keys = score.prepare_pipeline(tokens, tokens, d, 0, k.data_ptr(), **batches)
    values = mix.prepare_pipeline(tokens, d, tokens, 0, v.data_ptr(), **batches)
    shared = 2 * queries * d + score.traits["b_ring_size"] + mix.traits["b_ring_size"]
    grid = -(-LENGTH // queries), HEADS, SEQUENCES
    arguments = q, keys, values, out, starts, tokens, int(causal)
    return functools.partial(kernel, grid, threads, *arguments, shared_memory_size=shared)


def main() -> int:
    import torch

    wrong = 0
    starts = torch.arange(SEQUENCES + 1, dtype=torch.int32, device="cuda") * LENGTH
    for d, causal in product(SHAPES, (False, True)):
        arrays = torch.randn(4, HEADS, SEQUENCES * LENGTH, d, dtype=torch.bfloat16, device="cuda")
        *given, out = arrays.view(4, HEADS, SEQUENCES, LENGTH, d)
        sdpa = functools.partial(
            torch.nn.functional.scaled_dot_product_attention, *given, is_causal=causal
        )
        flops = (2 if causal else 4) * SEQUENCES * HEADS * LENGTH**2 * d
        for shape in SHAPES[d]:
            run = launcher(shape, causal, *arrays, starts)
            peer, own = seconds(sdpa, out.zero_, ROUNDS), seconds(run, out.zero_, ROUNDS)
            is_right = torch.allclose(out, sdpa(), atol=2e-2, rtol=2e-2)
            wrong += not is_right
            speed = f"{flops / own / 1e12:.0f} TFLOP/s, {peer / own:.2f} of SDPA"
            print(
                f"d {d}, causal {causal:d}, {shape}: {speed if is_right else 'WRONG'}", flush=True
            )
    return wrong


if __name__ == "__main__":
    raise SystemExit(main())
