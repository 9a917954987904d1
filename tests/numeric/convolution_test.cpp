#include "base/format.hpp"
#include "src/reference/dft.hpp"
#include "tests/support/benchmarks.hpp"

namespace inlay::test {
namespace {

using enum ConvolutionType;
using enum Precision;
using reference::Numbers;

// Each row prepares a filter of its own, and applies it to two signals with no barrier between.
constexpr const char* source = R"(
using namespace convolve_traits;
struct alignas(BYTES) Element { char bytes[BYTES]; };
extern "C" __global__ void __launch_bounds__(block_dim[0] * block_dim[1])
kernel(Element* signals, const char* filters, char* spectra, int filter_bytes, int spectrum_bytes) {
  extern __shared__ __align__(16) char scratch[];
  const int rank = blockIdx.x * blockDim.x + threadIdx.x;
  char* const spectrum = spectra + threadIdx.y * spectrum_bytes;
  convolve_prepare(filters + threadIdx.y * filter_bytes, spectrum SCRATCH);
#pragma unroll 1
  for (int call = 0; call < 2; ++call) {
    Element* const own = signals + (2 * threadIdx.y + call) * length;
    Element data[storage_size];
#pragma unroll
    for (int i = 0; i < storage_size; ++i) {
      data[i] = rank + i * stride < length ? own[rank + i * stride] : signals[2 * ffts_per_block * length];
    }
    convolve(data, spectrum SCRATCH);
#pragma unroll
    for (int i = 0; i < storage_size; ++i) {
      if (rank + i * stride < length) own[rank + i * stride] = data[i];
    }
  }
})";

void check_convolution(Convolution request) {
  request.symbol = "convolve";
  const Target target = request.execution == Scope::cluster ? Target("sm_90") : device().target();
  INFO(Descriptor(request).canonical() << " by " << describe(request, target).algorithm);
  const ConvolutionTraits shape = traits(request, target);
  const reference::ElementType type{request.precision, request.data_type};
  const reference::ElementType tap{request.precision == f64 ? f64 : f32, request.data_type};
  const std::int64_t taps = request.filter_size.value_or(request.size);
  const std::int64_t rows = shape.block_dim.y;
  const std::int64_t spectrum_bytes =
      shape.spectrum_size * size_of(tap.precision, DataType::complex);
  const auto kernel =
      device().build({formatted("#define BYTES {}\n#define SCRATCH {}{}",
                                type.bytes() * request.size / shape.length,
                                request.execution == Scope::thread ? "" : ", scratch", source),
                      {request},
                      target});
  reference::Random random(request.size);
  Numbers signals = random.numbers(2 * rows * request.size, type);
  const Numbers filters = random.numbers(rows * taps, tap);
  const DeviceArray device_filters(reference::pack(filters, tap));
  reference::Bytes bytes = reference::pack(signals, type);
  for (std::int64_t i = 0; i < std::ssize(signals); ++i) {
    if (i % request.size >= request.input_size.value_or(request.size)) signals[i] = 0;
  }
  bytes.resize(bytes.size() + 16, reference::poison);  // For the slots beyond a signal.
  in_every_order([&] {
    const DeviceArray data(bytes);
    const DeviceArray spectra(reference::Bytes(rows * spectrum_bytes, reference::poison));
    kernel({{shape.cluster_size},
            shape.block_dim,
            shape.shared_memory_size,
            nullptr,
            {shape.cluster_size}},
           data.data(), device_filters.data(), spectra.data(), static_cast<int>(taps * tap.bytes()),
           static_cast<int>(spectrum_bytes));
    const Numbers results = reference::unpack(data.download(), type);
    for (const std::int64_t i : {std::int64_t{0}, 2 * rows - 1}) {
      CHECK(reference::convolution_error_ratio(
                request, std::span(signals).subspan(i * request.size, request.size),
                std::span(filters).subspan(i / 2 * taps, taps),
                std::span(results).subspan(i * request.size, request.size)) < 1);
    }
  });
}

TEST_CASE("a random convolution agrees with the direct sum", "[sweep]") {
  device();
  for (const int seed : sweep(20, 300)) {
    reference::Random random(seed);
    Convolution request{
        .convolution_type = static_cast<ConvolutionType>(seed % 4),
        .precision = random.pick({f32, f32, f64, bf16, f16}),
        .data_type = seed % 3 == 2 ? DataType::complex : DataType::real,
        .execution = std::array{Scope::block, Scope::block, Scope::cluster, Scope::block,
                                random.pick({Scope::warp, Scope::thread})}[seed % 5],
        .plan_for = random.pick({PlanFor::streaming, PlanFor::on_chip})};
    const int most = request.execution == Scope::thread ? 24
                     : request.execution == Scope::warp ? 200
                                                        : 3000;
    const int least = request.execution == Scope::cluster ? 600 : 2;
    request.size = random.pick({random.integer(least, most), most / random.pick({1, 2, 4})});
    if (random.integer(0, 1) == 0)
      request.filter_size = random.integer(1, static_cast<int>(request.size));
    if (seed % 8 == 1) request.input_size = random.integer(1, static_cast<int>(request.size));
    if (request.execution == Scope::block && seed % 7 == 3) request.block_dim = {128, 2};
    if (seed % 8 == 0 && seed % 3 != 2 && request.size % 2 == 0 &&
        request.execution != Scope::cluster) {
      request.real_mode = RealMode::folded;
    }
    check_convolution(request);
  }
}

TEST_CASE("the longest convolutions agree with the direct sum", "[sweep]") {
  device();
  const std::vector<Convolution> all{
      {.size = 16384, .convolution_type = causal, .precision = bf16},
      {.size = 32768, .data_type = DataType::complex, .execution = Scope::cluster},
      {.size = 131072, .convolution_type = causal, .execution = Scope::cluster},
      {.size = 131071,
       .filter_size = 65536,
       .input_size = 65536,
       .convolution_type = causal,
       .execution = Scope::cluster},
      {.size = 32768, .data_type = DataType::complex},
      {.size = 65000, .filter_size = 500, .convolution_type = correlation},
      {.size = 32768, .real_mode = RealMode::folded},
      {.size = 65536,
       .precision = f64,
       .data_type = DataType::complex,
       .execution = Scope::cluster}};
  for (const int index : sweep(2, static_cast<int>(all.size()))) check_convolution(all.at(index));
}

}  // namespace
}  // namespace inlay::test
