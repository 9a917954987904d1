// The long convolution of sequence models: y = gate * (h * u), causal, with bf16 signals and a
// filter for each channel that is as long as they are.

#include "check.hpp"
#include "inlay/inlay.hpp"

namespace {

using namespace inlay;

// Signals are [sequence][channel][size]. The sequences of one channel run together, and share its
// spectrum in the cache. A long signal leaves no room for a second block that could hide the waits
// for memory. So there a block takes several sequences, and it prefetches each gate and the next
// signal. Short signals are faster with a block each.
constexpr const char* source = R"(
using namespace convolve_traits;
using BFloat16 = unsigned short;
__device__ BFloat16 product(BFloat16 a, BFloat16 b) {
#if __CUDA_ARCH__ >= 800
  asm("fma.rn.bf16 %0, %0, %1, %2;" : "+h"(a) : "h"(b), "h"(BFloat16(0x8000)));
  return a;
#else
  const unsigned bits = __float_as_uint(__uint_as_float(a << 16) * __uint_as_float(b << 16));
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

#ifdef PREPARE
extern "C" __global__ void __launch_bounds__(block_dim[0]) kernel(const float* h, float2* spectra) {
  extern __shared__ __align__(16) float2 scratch[];
  convolve_prepare(h + size_t(blockIdx.x) * size, spectra + size_t(blockIdx.x) * spectrum_size, scratch);
}
#else
extern "C" __global__ void __launch_bounds__(block_dim[0])
kernel(const BFloat16* u, const BFloat16* gate, const float2* spectra, BFloat16* y, int sequences) {
  extern __shared__ __align__(16) float2 scratch[];
  const auto has = [](int i) { return (i + 1) * stride <= size || threadIdx.x + i * stride < size; };
  for (int sequence = blockIdx.x; sequence < sequences; sequence += gridDim.x) {
    const size_t start = (size_t(sequence) * gridDim.y + blockIdx.y) * size, first = start + threadIdx.x;
    BFloat16 data[storage_size];
#pragma unroll
    for (int i = 0; i < storage_size; ++i) data[i] = has(i) ? __ldcs(u + first + i * stride) : 0;
#if __CUDA_ARCH__ >= 800
#pragma unroll
    for (int i = 64 * threadIdx.x; i < size; i += 64 * stride) {
      asm volatile("prefetch.global.L2 [%0];" :: "l"(gate + start + i));
      if (size <= 2048 || sequence + gridDim.x >= sequences) continue;
      asm volatile("prefetch.global.L2 [%0];" :: "l"(u + start + i + size_t(gridDim.x) * gridDim.y * size));
    }
#endif
    convolve(data, spectra + size_t(blockIdx.y) * spectrum_size, scratch);
    BFloat16 gates[storage_size];  // All at once: between the stores, each load would wait alone.
#pragma unroll
    for (int i = 0; i < storage_size; ++i) gates[i] = has(i) ? __ldcs(gate + first + i * stride) : 0;
#pragma unroll
    for (int i = 0; i < storage_size; ++i) {
      if (has(i)) __stcs(y + first + i * stride, product(gates[i], data[i]));
    }
  }
}
#endif
)";

bool run(bool small) {
  const int size = small ? 300 : 4096;
  constexpr int sequences = 9;
  constexpr int channels = 2;
  const Convolution convolve{.size = size,
                             .convolution_type = ConvolutionType::causal,
                             .precision = Precision::bf16,
                             .ffts_per_block = 1,
                             .symbol = "convolve"};
  const ConvolutionTraits shape = traits(convolve, Target::current());
  const Kernel prepare = compile_kernel(source, {convolve}, {.compile_options = {"-DPREPARE"}});
  const Kernel apply = compile_kernel(source, {convolve});

  const int count = sequences * channels * size;
  const auto u = example::numbers(count, 64);
  const auto gate = example::numbers(count, 64);
  const auto h = example::numbers(channels * size);
  const DeviceArray device_u(example::bfloats(u));
  const DeviceArray device_gate(example::bfloats(gate));
  const DeviceArray device_h(h);
  const DeviceArray<float> spectra(2 * shape.spectrum_size * channels);
  const DeviceArray<std::uint16_t> device_y(count);
  prepare({{channels}, shape.block_dim, shape.shared_memory_size}, device_h, spectra);
  const int of_a_block = (size + 2047) / 2048;
  apply({{(sequences + of_a_block - 1) / of_a_block, channels},
         shape.block_dim,
         shape.shared_memory_size},
        device_u, device_gate, spectra, device_y, sequences);

  const auto y = device_y.download();
  double error = 0;
  for (int i = 0; i < count; ++i) {
    double sum = 0;
    for (int lag = 0; lag <= i % size; ++lag)
      sum += double{h[i / size % channels * size + lag]} * u[i - lag];
    error = example::worse(
        error, (std::bit_cast<float>(y[i] << 16) - gate[i] * sum) / (std::abs(sum) + 1));
  }
  std::cout << describe(convolve, Target::current()).algorithm << ": largest relative error "
            << error << "\n";
  return error < 8e-3;  // Two roundings to 8 bits.
}

}  // namespace

int main(int argc, char** argv) {
  return example::main(argc, argv, run);
}
