#!/usr/bin/env python3
"""Times examples/gated_convolution.cpp beside the same from r2c and c2r. Needs a GPU."""

import functools
import math
from typing import Any

import inlay
from fused_attention import kernel_of
from solver_orders import seconds

SEQUENCES, CHANNELS, ROUNDS = 64, 768, 15

# The signal is the first half of a transform's pairs. The spectra are packed. The example's loop
# and prefetch would make this kernel slower.
SEPARATE = """
#include <cuda_bf16.h>
using namespace forward_traits;
extern "C" __global__ void __launch_bounds__(block_dim[0])
kernel(const __nv_bfloat162* u, const __nv_bfloat162* gate, const float2* spectra,
       __nv_bfloat162* y) {
  extern __shared__ __align__(16) float2 scratch[];
  const size_t first = (size_t(blockIdx.x) * gridDim.y + blockIdx.y) * (size / 4) + threadIdx.x;
  spectra += size_t(blockIdx.y) * (size / 2) + threadIdx.x;
  float2 data[storage_size] = {};
#pragma unroll
  for (int i = 0; i < storage_size / 2; ++i) {
    data[i] = __bfloat1622float2(__ldcs(u + first + i * stride));
  }
  forward(data, scratch);
#pragma unroll
  for (int i = 0; i < storage_size; ++i) {
    const float2 x = data[i], h = spectra[i * stride];
    data[i] = {x.x * h.x - x.y * h.y, x.x * h.y + x.y * h.x};
    if (i == 0 && threadIdx.x == 0) data[0] = {x.x * h.x, x.y * h.y};
  }
  inverse(data, scratch);
  __nv_bfloat162 gates[storage_size / 2];
#pragma unroll
  for (int i = 0; i < storage_size / 2; ++i) gates[i] = __ldcs(gate + first + i * stride);
#pragma unroll
  for (int i = 0; i < storage_size / 2; ++i) {
    __stcs(y + first + i * stride, __hmul2(gates[i], __float22bfloat162_rn(data[i])));
  }
}"""


def launcher(source: str, *functions: Any, options: tuple[str, ...] = ()) -> Any:
    """Takes the grid and the arguments."""
    kernel, traits = inlay.compile_kernel(source, functions, options=options), functions[0].traits
    launch = functools.partial(kernel, shared_memory_size=traits["shared_memory_size"])
    return lambda grid, *arguments: launch(grid, traits["block_dim"], *arguments)


def build(size: int) -> tuple[Any, Any, Any]:
    """The launchers that prepare, that convolve, and that do so with separate transforms."""
    convolve = inlay.function(
        "convolution",
        size=size,
        convolution_type="causal",
        precision="bf16",
        ffts_per_block=1,
        symbol="convolve",
    )
    forward = inlay.function(
        "fft",
        size=2 * size,
        fft_type="r2c",
        complex_layout="packed",
        real_mode="folded",
        ffts_per_block=1,
        symbol="forward",
    )
    inverse = forward.replace(
        fft_type="c2r", block_dim=forward.traits["block_dim"], symbol="inverse"
    )
    source = kernel_of("gated_convolution.cpp")
    return (
        launcher(source, convolve, options=("-DPREPARE",)),
        launcher(source, convolve),
        launcher(SEPARATE, forward, inverse),
    )


def main() -> None:
    import torch

    for size in (1024, 4096, 16384):
        prepare, fused, separate = build(size)
        u, gate, y, expected = torch.randn(
            4, SEQUENCES, CHANNELS, size, dtype=torch.bfloat16, device="cuda"
        )
        h = torch.randn(CHANNELS, size, device="cuda") / size**0.5
        spectra = torch.empty(CHANNELS, size, dtype=torch.complex64, device="cuda")
        prepare(CHANNELS, h, spectra)
        natural = torch.fft.rfft(h, 2 * size, norm="forward")
        natural[:, 0] += 1j * natural[:, -1]
        packed, grid = natural[:, :-1].contiguous(), (SEQUENCES, CHANNELS)
        blocks = SEQUENCES // math.ceil(size / 2048)  # As in the example.
        run = functools.partial(fused, (blocks, CHANNELS), u, gate, spectra, y, SEQUENCES)
        own = seconds(run, y.zero_, ROUNDS)
        peer = seconds(
            functools.partial(separate, grid, u, gate, packed, expected), expected.zero_, ROUNDS
        )
        torch.testing.assert_close(y, expected, atol=1e-2, rtol=2e-2)
        print(f"{size}: {own * 1e3:.3f} ms, separate {peer * 1e3:.3f} ms: {peer / own:.2f} times")


if __name__ == "__main__":
    main()
