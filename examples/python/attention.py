"""Attention forward, plain or causal, for sequences of any lengths. docs/tiles.md has the rules.

While one tile's weights mix the values, the softmax of the next tile's scores is under way.
"""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numba import cuda

from inlay.device import Matmul, TileSource, make_tensor
from inlay.device.cublasdx_numba import pipeline_extensions

TILE, D = 128, 128
SCALE, LOWEST = np.float32(1 / math.sqrt(D)), np.float32(-3e38)
ROW, COL = "row_major", "col_major"
score = Matmul(
    (TILE, TILE, D), np.float16, "real", arrangement=(ROW, COL, ROW), fragment_rows="warp"
)
mix = Matmul((TILE, D, TILE), np.float16, "real", arrangement=(ROW, ROW, ROW), a_memory="registers")


@cuda.jit(device=True, forceinline=True, fastmath=True)
def softmax(s: Any, top: Any, total: Any, factor: Any, diagonal: int, end: int) -> None:
    """Row r sees the columns to r + diagonal, and before end. Earlier sums shrink by `factor`."""
    part = cuda.local.array(s.row_slots, np.float32)
    if min(diagonal + 1, end) < TILE:
        index = cuda.local.array(s.column_slots, np.float32)
        for i in range(s.column_slots):  # From the end, or they would be kept for the whole loop.
            index[i] = s.column_index(i) - end
        for i in range(s.row_slots):
            part[i] = min(s.row_index(i) + diagonal + 1 - end, 0)
        columns, ends = s.broadcast_columns(index), s.broadcast_rows(part)
        for i in range(s.size()):
            s[i] = s[i] if columns[i] < ends[i] else LOWEST
    s.row_max(part)
    for i in range(s.row_slots):
        highest = max(top[i], part[i] * SCALE)
        factor[i], top[i] = math.exp(top[i] - highest), highest
    tops = s.broadcast_rows(top)
    for i in range(s.size()):
        s[i] = math.exp(s[i] * SCALE - tops[i])
    s.row_sum(part)
    for i in range(s.row_slots):
        total[i] = total[i] * factor[i] + part[i]


@cuda.jit(device=True, forceinline=True)
def rescale(o: Any, factor: Any) -> None:
    factors = o.broadcast_rows(factor)
    for i in range(o.size()):
        o[i] *= factors[i]


@cuda.jit(extensions=pipeline_extensions, launch_bounds=score.block_size, fastmath=True)
def attention(
    q: TileSource, k: TileSource, v: TileSource, out: Any, starts: Any, causal: int
) -> None:
    head, start = cuda.blockIdx.y, starts[cuda.blockIdx.z]
    length = starts[cuda.blockIdx.z + 1] - start
    first = (cuda.gridDim.x - 1 - cuda.blockIdx.x) * TILE  # The longest causal rows go first.
    if first >= length:
        return
    top_row = head * out.shape[1] + start
    diagonal = first if causal else length
    steps = (min(diagonal + TILE, length) + TILE - 1) // TILE
    shared = cuda.shared.array(0, np.uint8, alignment=1024)
    queries, keys = q.open(shared), k.open(shared[q.buffer_size :])
    values = v.open(shared[q.buffer_size + k.buffer_size :])
    s, o = score.suggest_accumulator(), mix.suggest_accumulator()
    top = cuda.local.array(s.row_slots, np.float32)
    total = cuda.local.array(s.row_slots, np.float32)
    factor = cuda.local.array(s.row_slots, np.float32)
    for i in range(s.row_slots):
        top[i], total[i] = LOWEST, 0

    queries.load(0, top_row + first, 0)
    for step in range(min(steps, 2)):
        keys.load(step, 0, top_row + step * TILE)
    values.load(0, top_row, 0)
    query = queries.wait(0)
    score.issue(query, keys.wait(0), s, adds=False)
    s.wait()
    keys.release(0)
    softmax(s, top, total, factor, diagonal, length)
    weights = s.to_operand()
    for step in range(1, steps):
        score.issue(query, keys.wait(step), s, adds=False)
        mix.issue(weights, values.wait(step - 1), o)
        if step + 1 < steps:
            keys.load(step + 1, 0, top_row + (step + 1) * TILE)
        values.load(step, top_row + step * TILE, 0)
        s.wait(1)
        keys.release(step)
        softmax(s, top, total, factor, diagonal - step * TILE, length - step * TILE)
        o.wait()
        values.release(step - 1)
        rescale(o, factor)
        s.to_operand(weights)
    mix.issue(weights, values.wait(steps - 1), o)
    o.wait()
    for i in range(o.row_slots):
        factor[i] = np.float32(1) / total[i]
    rescale(o, factor)
    o.partition_and_store(
        make_tensor(out[head, start + first :], mix.get_layout_gmem_c()), length - first
    )


def main() -> None:
    heads, starts = 3, np.array([0, 5, 705, 961], np.int32)
    q, k, v = np.random.default_rng(1).standard_normal((3, heads, starts[-1], D)).astype(np.float16)
    sources = (  # The heads lie below each other, and K is transposed.
        TileSource(score, a=cuda.to_device(q.reshape(-1, D))),
        TileSource(score, b=cuda.to_device(k.reshape(-1, D).T)),
        TileSource(mix, b=cuda.to_device(v.reshape(-1, D))),
    )
    grid = math.ceil(np.diff(starts).max() / TILE), heads, len(starts) - 1
    launch = attention[grid, score.block_dim, 0, sum(each.buffer_size for each in sources)]
    for causal in (0, 1):
        out = cuda.device_array(q.shape, np.float16)
        launch(*sources, out, cuda.to_device(starts), causal)
        result, error = out.copy_to_host(), 0.0
        for own in (np.s_[:, begin:end] for begin, end in pairwise(starts)):
            weights = np.exp(q[own].astype(float) @ k[own].transpose(0, 2, 1) * SCALE)
            weights = np.tril(weights) if causal else weights
            expected = weights @ v[own] / weights.sum(-1, keepdims=True)
            error = np.abs(result[own] - expected).max(initial=error)
        print(f"{score.algorithm}, causal {causal}: largest error {error:.1e}")
        assert error < 5e-3


if __name__ == "__main__":
    main()
