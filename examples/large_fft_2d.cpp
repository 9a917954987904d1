// A 2-D FFT that is too large for one block, as a pass over the rows and one over the columns.
#include <iostream>

#include "examples/example.hpp"
#include "src/reference/dft.hpp"

namespace {

using namespace inlay;

// A row is contiguous, so it goes straight into registers.
constexpr const char* row_source = R"(
using namespace row_fft_traits;
extern "C" __global__ void __launch_bounds__(block_dim[0] * block_dim[1]) kernel(float2* image) {
  extern __shared__ __align__(16) float2 scratch[];
  image += (blockIdx.x * ffts_per_block + threadIdx.y) * size + threadIdx.x;
  float2 data[storage_size];
  for (int i = 0; i < storage_size; ++i) data[i] = image[i * stride];
  row_fft(data, scratch);
  for (int i = 0; i < storage_size; ++i) image[i * stride] = data[i];
})";

// A block takes neighbouring columns, so that it reads whole sectors of global memory, and turns
// them into rows of shared memory.
constexpr const char* column_source = R"(
using namespace column_fft_traits;
constexpr int threads = block_dim[0] * block_dim[1];
extern "C" __global__ void __launch_bounds__(threads) kernel(float2* image, int width) {
  extern __shared__ __align__(16) float2 columns[];
  const int rank = threadIdx.y * blockDim.x + threadIdx.x;
  image += blockIdx.x * ffts_per_block;
  for (int i = rank; i < size * ffts_per_block; i += threads) {
    const int row = i / ffts_per_block, column = i % ffts_per_block;
    columns[column * size + row] = image[row * width + column];
  }
  column_fft(columns);
  for (int i = rank; i < size * ffts_per_block; i += threads) {
    const int row = i / ffts_per_block, column = i % ffts_per_block;
    image[row * width + column] = columns[column * size + row];
  }
})";

}  // namespace

bool run_example(gpu::Device& device) {
  const int height = device.is_gpu() ? 1080 : 36;
  const int width = device.is_gpu() ? 1920 : 40;
  const Fft rows{.size = width, .ffts_per_block = 2, .symbol = "row_fft"};
  const Fft columns{.size = height,
                    .execute_api = FftApi::shared_memory,
                    .ffts_per_block = 4,
                    .symbol = "column_fft"};
  const auto launch = [&](const Fft& fft, int transforms) {
    const FftTraits shape = traits(fft, device.target());
    return gpu::Launch{
        {transforms / shape.ffts_per_block}, shape.block_dim, shape.shared_memory_size};
  };
  const auto row_pass = device.build({row_source, {rows}});
  const auto column_pass = device.build({column_source, {columns}});

  const reference::ElementType type{Precision::f32, DataType::complex};
  const reference::Numbers pixels = reference::Random(1).numbers(height * width, type);
  const gpu::Array image(device, reference::pack(pixels, type));
  (*row_pass)(launch(rows, height), image.data());
  (*column_pass)(launch(columns, width), image.data(), width);

  const reference::Real error =
      reference::max_relative_error(reference::unpack(image.download(), type),
                                    reference::transform({.size = {height, width}}, pixels));
  std::cout << height << " x " << width << " points: relative error " << error << "\n";
  return error < reference::fft_tolerance(height * width, Precision::f32);
}
