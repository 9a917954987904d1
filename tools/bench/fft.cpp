#include "tools/bench/fft.hpp"

#include <cmath>

#include "base/format.hpp"
#include "codegen/standard/kernels.hpp"
#include "src/reference/dft.hpp"
#include "tools/bench/cufft.hpp"

namespace inlay::bench {
namespace {

using reference::ElementType;
using reference::Numbers;

/// The peer's middle step, two values a thread so that it runs at copy speed.
constexpr const char* multiply_source = R"(
extern "C" __global__ void kernel(float4* data, const float2* filter, unsigned length, unsigned pairs) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x, k = 2 * i % length;
  if (i >= pairs) return;
  const float4 x = data[i];
  const float2 g = filter[k], h = filter[k + 1 == length ? 0 : k + 1];
  data[i] = {x.x * g.x - x.y * g.y, x.x * g.y + x.y * g.x, x.z * h.x - x.w * h.y, x.z * h.y + x.w * h.x};
})";
constexpr int multiply_threads = 128;

/// For complex f32 whose length fills every slot, in a block or across a cluster. Streaming loads
/// and stores leave the tables and the filter in the caches, but slow shorter lengths. With AHEAD,
/// a block has L2 fetch the input of the one that many bytes later.
constexpr const char* one_call_source = R"(
using namespace subject_traits;
extern "C" __global__ void CLUSTER __launch_bounds__(block_dim[0] * block_dim[1])
kernel(const float2* input, FILTER float2* output, int) {
  extern __shared__ __align__(16) char chip[];
  const unsigned first = (blockIdx.x / cluster_size * block_dim[1] + threadIdx.y) * size +
                         blockIdx.x % cluster_size * block_dim[0] + threadIdx.x;
  constexpr bool streams = size >= 16384;
  float2 data[storage_size];
#pragma unroll
  for (int i = 0; i < storage_size; ++i) {
    data[i] = streams ? __ldcs(input + first + i * stride) : (input + first)[i * stride];
  }
#if defined(AHEAD) && __CUDA_ARCH__ >= 900
  constexpr unsigned share = size * block_dim[1] / cluster_size;
  const unsigned later = blockIdx.x + AHEAD / (share * sizeof(float2));
  if (threadIdx.x + threadIdx.y == 0 && later < gridDim.x) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" :: "l"(input + later * share), "r"(share * 8));
  }
#endif
  CALL;
#pragma unroll
  for (int i = 0; i < storage_size; ++i) {
    if (streams) __stcs(output + first + i * stride, data[i]);
    else (output + first)[i * stride] = data[i];
  }
})";

constexpr const char* filter_source = R"(
extern "C" __global__ void __launch_bounds__(subject_traits::block_dim[0] * subject_traits::block_dim[1])
kernel(const float2* taps, float2* spectrum) {
  extern __shared__ __align__(16) char chip[];
  subject_prepare(taps, spectrum + threadIdx.y * subject_traits::spectrum_size, chip);
})";

Fft inverse_of(Fft fft) {
  fft.fft_type = fft.fft_type == FftType::r2c ? FftType::c2r : FftType::c2c;
  fft.direction = Direction::inverse;
  fft.symbol = "inverse";
  return fft;
}

Fft with_natural_layout(Fft fft) {
  fft.complex_layout = ComplexLayout::natural;
  return fft;
}

/// The transform alone if `filter` is empty. Else it is in the natural layout.
Numbers expected_output(const Fft& fft, const Numbers& input, const Numbers& filter) {
  if (filter.empty()) return reference::transform(fft, input);
  Numbers spectrum = reference::transform(with_natural_layout(fft), input);
  for (std::size_t i = 0; i < spectrum.size(); ++i) spectrum[i] *= filter[i];
  return reference::transform(inverse_of(with_natural_layout(fft)), spectrum);
}

/// `filter` is in the natural layout. A real convolution needs an array for its spectra.
std::function<void()> peer_convolution(const Fft& fft, std::int64_t batch, const ByteArray& input,
                                       const ByteArray& output, const Numbers& filter) {
  const ElementType type{fft.precision, DataType::complex};
  const ByteArray weights(reference::pack(filter, type));
  const std::int64_t values = batch * std::ssize(filter);
  const ByteArray spectra =
      fft.fft_type == FftType::c2c ? output : ByteArray(values * type.bytes());
  return [=, forward = CufftPlan(fft, batch), inverse = CufftPlan(inverse_of(fft), batch)] {
    static const auto multiply = gpu::build({multiply_source});
    forward.run(input.data(), spectra.data());
    multiply({{values / 2 / multiply_threads + 1}, {multiply_threads}}, spectra.data(),
             weights.data(), static_cast<unsigned>(filter.size()),
             static_cast<unsigned>(values / 2));
    inverse.run(spectra.data(), output.data());
  };
}

/// `subject` is `fft`, or a convolution that does the work of `fft` and its inverse.
Trial prepare(const Fft& fft, const Descriptor& subject, bool convolve, const Kernel& kernel,
              Scale scale) {
  const FftTraits shape = traits(fft, Target::current());
  const Traits own = describe(subject, Target::current()).traits;
  const std::int64_t rows = own.integer("ffts_per_block");
  const std::int64_t blocks = own.integer("cluster_size");
  const ElementType input_type{fft.precision, shape.input.type};
  const ElementType output_type{fft.precision, shape.output.type};
  const std::int64_t input_bytes = shape.input.length * input_type.bytes();
  const std::int64_t output_bytes = shape.output.length * output_type.bytes();
  const std::int64_t batch = batch_size(scale, input_bytes + output_bytes, rows);

  reference::Random random(1);
  const Numbers weights =
      convolve ? reference::random_input(inverse_of(with_natural_layout(fft)), random) : Numbers{};
  Numbers signals;
  std::vector<Numbers> expected;
  for (int item = 0; item < std::min<std::int64_t>(distinct_items, batch); ++item) {
    const Numbers signal = reference::random_input(fft, random);
    signals.insert(signals.end(), signal.begin(), signal.end());
    expected.push_back(expected_output(fft, signal, weights));
  }
  Numbers own_weights = weights;
  if (convolve && fft.fft_type == FftType::r2c) own_weights[0].imag(weights.back().real());
  if (subject.operation() == "convolution") own_weights.resize(rows * own.integer("spectrum_size"));
  const ByteArray input(batch * input_bytes);
  const ByteArray output(batch * output_bytes);
  const ByteArray filter(reference::pack(own_weights, output_type));

  const auto covering = [&](std::int64_t items) {
    return Launch{{items / rows * blocks},
                  {own.integers("block_dim")[0], rows},
                  own.integer("shared_memory_size"),
                  nullptr,
                  {blocks}};
  };
  if (subject.operation() == "convolution") {
    const ByteArray taps(reference::pack(reference::dft(weights, Direction::inverse), output_type));
    gpu::build({filter_source, {subject}})(covering(rows), taps, filter);
    static_cast<void>(filter.download());  // Waits, while the taps still exist.
  }
  const Launch launch = covering(batch);
  const CufftPlan plan(fft, batch);
  return {
      .bytes = static_cast<double>(input.size() + output.size()),
      .run =
          [=, &kernel] {
            convolve ? kernel(launch, input, filter, output, 1) : kernel(launch, input, output, 1);
          },
      .run_peer = convolve ? peer_convolution(fft, batch, input, output, weights)
                           : [=] { plan.run(input.data(), output.data()); },
      .reset =
          [=, pattern = reference::pack(signals, input_type)] {
            fill(input, pattern);
            fill_with_poison(output);
          },
      .error_ratio =
          [=] {
            reference::Real ratio = 0;
            for (const std::int64_t item : items_to_check(batch)) {
              const Numbers result = reference::unpack(
                  output.download(item * output_bytes, output_bytes), output_type);
              ratio = reference::worse(
                  ratio, reference::fft_error_ratio(fft, result, expected[item % distinct_items]));
            }
            return static_cast<double>(ratio);
          }};
}

Case make_case(Fft fft, bool convolve, const Target& target, const std::string& variant) {
  fft.symbol = standard::subject_symbol;
  const FftTraits shape = traits(fft, target);
  const bool is_double = fft.precision == Precision::f64;
  const Traits given = describe(fft, target).traits;
  gpu::Program program{standard::fft_caller(fft, shape, given, {.convolves = convolve}).source,
                       {fft}};
  if (convolve) program.functions.emplace_back(inverse_of(fft));
  std::string name = formatted("{} {}", is_double ? "f64" : "f32", fft.size.count());
  if (fft.fft_type != FftType::c2c && !convolve) {
    name += formatted(" {} {}", fft.fft_type == FftType::r2c ? "r2c" : "c2r",
                      fft.real_mode == RealMode::folded ? "folded" : "normal");
  }
  return {name, variant, "cuFFT", program,
          std::bind_front(prepare, fft, Descriptor(fft), convolve)};
}

/// One call of a transform, or of the convolution. With `search`, clusters of each size too.
void add_one_call(std::vector<Case>& cases, Fft fft, bool convolve, bool search) {
  fft.symbol = standard::subject_symbol;
  const std::string macros =
      convolve ? "#define FILTER const float2* filter,\n#define CALL subject(data, filter, chip)"
               : "#define FILTER\n#define CALL subject(data, chip)";
  const auto add = [&](const std::string& variant, const char* more_macros = "") {
    const Descriptor subject = convolve ? Descriptor(Convolution{.size = fft.size.count(),
                                                                 .data_type = DataType::complex,
                                                                 .execution = fft.execution,
                                                                 .block_dim = fft.block_dim,
                                                                 .cluster_size = fft.cluster_size,
                                                                 .symbol = fft.symbol})
                                        : Descriptor(fft);
    const std::int64_t blocks = describe(subject, Target("sm_90")).traits.integer("cluster_size");
    cases.push_back({formatted("f32 {}", fft.size.count()),
                     variant,
                     "cuFFT",
                     {formatted("#define CLUSTER {}\n", standard::cluster_attribute(blocks)) +
                          macros + more_macros + one_call_source,
                      {subject}},
                     std::bind_front(prepare, fft, subject, convolve)});
  };
  add("");
  if (fft.size.count() >= 8192) add("prefetching", "\n#define AHEAD (4 << 20)");
  for (const int blocks : {2, 4, 8}) {
    for (const int slots : {16, 32}) {
      const std::int64_t threads = fft.size.count() / blocks / slots;
      if (!search || fft.size.count() < 8192 || fft.size.count() / blocks > 16384) continue;
      fft.execution = Scope::cluster;
      fft.cluster_size = blocks;
      fft.block_dim = threads;
      add(formatted("{} blocks of {}", blocks, threads));
    }
  }
}

/// Other shares of the points near the suggested one, and blocks half and twice as tall.
void add_variants(std::vector<Case>& cases, const Fft& fft, bool convolve, const Target& target) {
  const FftTraits own = traits(fft, target);
  const auto add = [&](std::int64_t elements, Setting<std::int64_t> transforms) {
    Fft variant = fft;
    variant.elements_per_thread = elements;
    variant.ffts_per_block = transforms;
    const Dim3 block = traits(variant, target).block_dim;
    // Of a prime's many shapes, only those that fill Rader's core or whole warps.
    if (fft.size.count() % block.x > 1 && block.x % 32 != 0) return;
    cases.push_back(make_case(variant, convolve, target,
                              formatted("{} a thread, {}x{}", elements, block.x, block.y)));
  };
  for (const auto& [elements, transforms] : valid_settings(fft, target)) {
    const double ratio =
        static_cast<double>(elements) / static_cast<double>(own.elements_per_thread);
    if (ratio != 1 && ratio > 0.3 && ratio < 3.1 && transforms == 1) add(elements, suggested);
    const bool is_near =
        transforms == own.ffts_per_block / 2 || transforms == own.ffts_per_block * 2;
    if (ratio == 1 && is_near) add(elements, transforms);
  }
}

/// Leaves out what the target is too small for.
std::vector<Case> cases_for(const std::vector<Fft>& all, bool convolve, const Target& target,
                            bool search) {
  std::vector<Case> cases;
  for (const Fft& fft : all) {
    const int element_bytes = size_of(fft.precision) * (fft.fft_type == FftType::c2c ? 2 : 1);
    if (fft.size.count() * element_bytes >= target.max_shared_bytes()) continue;
    cases.push_back(make_case(fft, convolve, target, ""));
    if (search) add_variants(cases, fft, convolve, target);
  }
  return cases;
}

std::vector<std::int64_t> powers_of_two(std::int64_t first, std::int64_t last) {
  std::vector<std::int64_t> sizes;
  for (std::int64_t size = first; size <= last; size *= 2) sizes.push_back(size);
  return sizes;
}

std::vector<Fft> every_pair(const std::vector<Fft>& forms, const std::vector<std::int64_t>& sizes) {
  std::vector<Fft> all;
  for (Fft fft : forms) {
    for (const std::int64_t size : sizes) {
      fft.size = size;
      all.push_back(fft);
    }
  }
  return all;
}

const std::vector<Fft> both_precisions{{.precision = Precision::f32},
                                       {.precision = Precision::f64}};

}  // namespace

std::vector<Case> fft_cases(const Target& target, bool search) {
  return cases_for(every_pair(both_precisions, powers_of_two(16, 16384)), false, target, search);
}

std::vector<Case> smooth_fft_cases(const Target& target, bool search) {
  const std::vector<std::int64_t> sizes{60, 100, 243, 625, 1000, 1331, 1728, 2187, 3000, 6561};
  return cases_for(every_pair(both_precisions, sizes), false, target, search);
}

std::vector<Case> prime_fft_cases(const Target& target, bool search) {
  return cases_for(every_pair({{}}, {17, 127, 257, 509, 1009, 2003, 4093}), false, target, search);
}

std::vector<Case> real_fft_cases(const Target& target, bool search) {
  std::vector<Fft> forms;
  for (const FftType type : {FftType::r2c, FftType::c2r}) {
    for (const RealMode mode : {RealMode::normal, RealMode::folded}) {
      forms.push_back({.fft_type = type, .real_mode = mode});
    }
  }
  return cases_for(every_pair(forms, powers_of_two(64, 16384)), false, target, search);
}

std::vector<Case> sampled_fft_cases(const Target& target, bool search) {
  std::vector<std::int64_t> sizes(40);
  for (int step = 0; step < std::ssize(sizes); ++step)
    sizes[step] = std::lround(11 * std::pow(1.163, step));
  return cases_for(every_pair({{}}, sizes), false, target, search);
}

std::vector<Case> convolution_cases(const Target& target, bool search) {
  return cases_for(every_pair({{}}, powers_of_two(256, 4096)), true, target, search);
}

std::vector<Case> cluster_fft_cases(const Target& target, bool search) {
  std::vector<Case> cases;
  for (const std::int64_t size : powers_of_two(32768, target.capability() == 90 ? 131072 : 0)) {
    add_one_call(cases, {.size = size, .execution = Scope::cluster}, false, search);
  }
  return cases;
}

std::vector<Case> fused_convolution_cases(const Target& target, bool search) {
  std::vector<Case> cases;
  const bool has_clusters = target.capability() == 90;
  for (const std::int64_t size : powers_of_two(1024, has_clusters ? 131072 : 4096)) {
    add_one_call(cases, {.size = size, .execution = size > 16384 ? Scope::cluster : Scope::block},
                 true, search);
  }
  return cases;
}

std::vector<Case> real_convolution_cases(const Target& target, bool search) {
  const Fft form{.fft_type = FftType::r2c,
                 .complex_layout = ComplexLayout::packed,
                 .real_mode = RealMode::folded};
  return cases_for(every_pair({form}, powers_of_two(512, 8192)), true, target, search);
}

}  // namespace inlay::bench
