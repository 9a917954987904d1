// The end of a tensor-parallel layer in one kernel: the ranks' partial results are summed, and each
// row of the sum is normalized by its root mean square. Here all ranks share one GPU and one
// launch.
#include <cmath>
#include <iostream>

#include "examples/example.hpp"
#include "src/reference/numbers.hpp"

namespace {

constexpr int ranks = 4;
constexpr int rows = 9;
constexpr int width = 1000;
constexpr int count = rows * width;
constexpr int threads = 64;
constexpr float epsilon = 1e-6F;

struct Site {
  const void* context;
  void* workspace;  // Symmetric.
  void* hidden;     // Symmetric: this rank's part, and then the sum.
  float* normalized;
};

constexpr const char* source = R"(
struct Site { const void* context; void* workspace; float* hidden; float* normalized; };
constexpr int world = 0;

extern "C" __global__ void __launch_bounds__(allreduce_traits::block_dim[0])
kernel(const Site* sites, const float* weights, int rows, int width, float epsilon) {
  extern __shared__ float squares[];
  const Site site = sites[blockIdx.y];
  allreduce(site.context, world, site.workspace, site.hidden, site.hidden, rows * width, blockIdx.x);
  allreduce_sync(site.context, site.workspace, blockIdx.x);  // A row comes from several blocks.

  for (int row = blockIdx.x; row < rows; row += gridDim.x) {
    const float* const x = site.hidden + row * width;
    float sum = 0;
    for (int i = threadIdx.x; i < width; i += blockDim.x) sum += x[i] * x[i];
    squares[threadIdx.x] = sum;
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
      __syncthreads();
      if (threadIdx.x < half) squares[threadIdx.x] += squares[threadIdx.x + half];
    }
    __syncthreads();
    const float scale = 1 / sqrtf(squares[0] / width + epsilon);
    for (int i = threadIdx.x; i < width; i += blockDim.x) {
      site.normalized[row * width + i] = x[i] * scale * weights[i];
    }
    __syncthreads();
  }
})";

}  // namespace

bool run_example(inlay::gpu::Device& device) {
  using namespace inlay;
  const Collective allreduce{.algorithm = DefaultAlgorithm::allreduce_rsag,
                             .ranks = ranks,
                             .blocks = 3,
                             .block_dim = threads,
                             .symbol = "allreduce"};
  const CollectiveTraits shape = traits(allreduce, device.target());
  const auto kernel = device.build({source, {allreduce}});

  reference::Random random(1);
  const auto parts = random.numbers(ranks * count, {});
  const auto weights = random.numbers(width, {});
  const reference::Bytes packed = reference::pack(parts, {});
  const gpu::Array device_weights(device, reference::pack(weights, {}));
  const gpu::Array normalized(device, std::vector<float>(ranks * count, NAN));

  constexpr int bytes = count * sizeof(float);
  const auto pes =
      symmetric::Pe::create_local(ranks, {.heap_bytes = 1 << 20, .lazy_loading = true});
  std::vector<Site> sites;
  for (const symmetric::Pe& pe : pes) {
    sites.push_back({pe.context(), pe.allocate(shape.workspace_size), pe.allocate(bytes),
                     normalized.data() + pe.my_pe() * count});
    pe.copy(sites.back().hidden, packed.data() + pe.my_pe() * bytes, bytes);
  }
  const gpu::Array device_sites(device, sites);
  (*kernel)({.grid = {shape.blocks, ranks},
             .block = shape.block_dim,
             .shared_bytes = threads * sizeof(float),
             .cooperative = true},
            device_sites.data(), device_weights.data(), rows, width, epsilon);
  const auto results = normalized.download();
  for (const symmetric::Pe& pe : pes) pe.finalize();  // Throws if a wait ran out.

  std::vector<reference::Real> sums(count);
  std::vector<reference::Real> squares(rows);
  for (int i = 0; i < ranks * count; ++i) sums[i % count] += parts[i].real();
  for (int i = 0; i < count; ++i) squares[i / width] += sums[i] * sums[i];
  reference::Real error = 0;
  for (int i = 0; i < ranks * count; ++i) {
    const reference::Real root = std::sqrt(squares[i % count / width] / width + epsilon);
    error = reference::worse(
        error, std::abs(results[i] - sums[i % count] / root * weights[i % width].real()));
  }
  std::cout << ranks << " ranks: largest error " << error << "\n";
  return error < 1e-5;
}
