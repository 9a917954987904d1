// The fields of the FFT and of the convolution, and their typed API.
#include "codegen/fft/operation.hpp"

#include <algorithm>

#include "codegen/fft/codecs.hpp"
#include "codegen/fft/convolution.hpp"
#include "codegen/fft/plan.hpp"

namespace inlay::codegen {

FftSize Codec<FftSize>::read(std::string_view text) {
  const auto lengths = read_integers(text, 1, kernels::fft::max_axes);
  FftSize size;
  std::ranges::copy(lengths, size.lengths.begin());
  size.dimensions = static_cast<int>(lengths.size());
  return size;
}

std::string Codec<FftSize>::write(const FftSize& size) {
  require(size.dimensions >= 1 && size.dimensions <= kernels::fft::max_axes,
          "it has {} dimensions; it must have 1, 2 or 3", size.dimensions);
  return join(std::vector(size.lengths.begin(), size.lengths.begin() + size.dimensions), ",");
}

namespace fft {
namespace {

constexpr const char* cluster_help =
    "Blocks of one transform, from 2 to 8, with execution cluster.";
constexpr const char* plan_help =
    "Whether the suggested settings are for data from global memory, or for data that stays on "
    "chip.";

const Schema<Convolution>& convolution_schema() {
  static const Schema<Convolution> instance{
      "convolution",
      "A convolution or a correlation with a filter, in place.",
      {required_field("size", &Convolution::size, "Elements of the signal, and of the result."),
       field("filter_size", &Convolution::filter_size, "Taps of the filter. Unset: size."),
       field("input_size", &Convolution::input_size,
             "With causal: the signal counts as zero from this element on. Unset: size."),
       field("convolution_type", &Convolution::convolution_type,
             "Unless it is circular, the signal is zero beyond its ends."),
       only({Precision::f16, Precision::bf16, Precision::f32, Precision::f64},
            field("precision", &Convolution::precision,
                  "Of the signal. The filter and the work have at least f32.")),
       field("data_type", &Convolution::data_type, "Of the signal and the filter."),
       field("real_mode", &Convolution::real_mode,
             "A real, circular signal: single reals, or pairs."),
       field("execution", &Convolution::execution, "The threads that call together."),
       field("plan_for", &Convolution::plan_for, plan_help),
       field("ffts_per_block", &Convolution::ffts_per_block, "Signals of one block."),
       field("block_dim", &Convolution::block_dim, "Threads of one signal, and rows of a block."),
       field("cluster_size", &Convolution::cluster_size, cluster_help),
       symbol_field<Convolution>()}};
  return instance;
}

const Schema<Fft>& schema() {
  static const Schema<Fft> instance{
      "fft",
      "A fast Fourier or cosine transform, in place and in natural order.",
      {required_field("size", &Fft::size, "Points of one transform, or a row-major tile's shape."),
       only({Precision::f16, Precision::bf16, Precision::f32, Precision::f64},
            field("precision", &Fft::precision, "Of both parts of an element.")),
       field("fft_type", &Fft::fft_type, "The kinds of input and output."),
       field("direction", &Fft::direction,
             "Forward has the negative exponent. Unset: inverse for c2r and dct3, else forward."),
       field("complex_layout", &Fft::complex_layout,
             "The complex side of r2c and c2r: N/2 + 1, N/2 or N values."),
       field("real_mode", &Fft::real_mode, "The real side of r2c and c2r: single reals, or pairs."),
       field("normalization", &Fft::normalization, "The factor on the result: 1, 1/N, 1/sqrt(N)."),
       field("execution", &Fft::execution, "The threads that call together."),
       field("execute_api", &Fft::execute_api, "Where the data is."),
       field("plan_for", &Fft::plan_for, plan_help),
       field("elements_per_thread", &Fft::elements_per_thread, "Points that one thread holds."),
       field("ffts_per_block", &Fft::ffts_per_block, "Transforms of one block."),
       field("block_dim", &Fft::block_dim, "Threads of one transform, and rows of a block."),
       field("cluster_size", &Fft::cluster_size, cluster_help), symbol_field<Fft>()}};
  return instance;
}

}  // namespace

Operation operation() {
  return schema().operation(blueprint);
}

Operation convolution_operation() {
  return convolution_schema().operation(convolution_blueprint);
}

}  // namespace fft
}  // namespace inlay::codegen

namespace inlay {

template <>
Descriptor to_descriptor(const Convolution& convolution) {
  return codegen::fft::convolution_schema().to_descriptor(convolution);
}

Convolution to_convolution(const Descriptor& descriptor) {
  return codegen::fft::convolution_schema().to_request(descriptor);
}

template <>
ConvolutionTraits traits(const Convolution& convolution, const Target& target) {
  return in_context("convolution",
                    [&] { return codegen::fft::plan_convolution(convolution, target).traits; });
}

Descriptor to_descriptor(const Fft& fft) {
  return codegen::fft::schema().to_descriptor(fft);
}

Fft to_fft(const Descriptor& descriptor) {
  return codegen::fft::schema().to_request(descriptor);
}

FftTraits traits(const Fft& fft, const Target& target) {
  return in_context("fft", [&] { return codegen::fft::plan(fft, target).traits; });
}

std::vector<FftSettings> valid_settings(const Fft& fft, const Target& target) {
  Fft open = fft;
  open.elements_per_thread = suggested;
  open.ffts_per_block = suggested;
  open.block_dim = suggested;
  const auto planned = in_context("fft", [&] { return codegen::fft::plan(open, target); });
  const int step = planned.config.batching;
  std::vector<FftSettings> pairs;
  for (const auto& [slots, most] : planned.limits) {
    for (int count = step; count <= most; count += step) pairs.push_back({slots, count});
  }
  return pairs;
}

}  // namespace inlay
