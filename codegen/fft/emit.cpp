// The plan as source and traits.
#include <algorithm>
#include <cmath>
#include <memory>

#include "base/format.hpp"
#include "codegen/core/members.hpp"
#include "codegen/fft/codecs.hpp"
#include "codegen/fft/convolution.hpp"
#include "codegen/fft/operation.hpp"
#include "codegen/fft/plan.hpp"
#include "codegen/fft/tables.hpp"

namespace inlay::codegen {

INLAY_MEMBERS(kernels::fft::Form, kind, layout, folded, inverse)
INLAY_MEMBERS(kernels::fft::Padding, period, gap)
INLAY_MEMBERS(kernels::fft::Pass, radix, span, root_offset, twiddle_offset, output)
INLAY_MEMBERS(kernels::fft::Axis, form, size, core_size, threads, blocks, method, exchange, split,
              scratch_stride, chirp_offset, filter_offset, lane_offset, turn_offset, step_offset,
              group_offset, order_offset, pass_count, passes)
INLAY_MEMBERS(kernels::fft::Config, form, width, rows, batching, axis_count, axes)
INLAY_MEMBERS(kernels::fft::Filter, embedding, size, given, taps, is_real, folded, is_circular,
              is_reversed, inverse_axis)

namespace fft {
namespace {

/// As in "half.bluestein2048.stockham.16x8x16".
std::string algorithm(const Config& config) {
  std::vector<std::string> names;
  for (const Axis& axis :
       std::span(config.axes, config.axes[0].blocks > 1 ? 2 : config.axis_count)) {
    std::string name = axis.form.points(axis.size) < axis.size ? "half." : "";
    if (axis.method != Method::direct) {
      name += formatted("{}{}.", name_of(axis.method), axis.core_size);
    }
    std::vector<std::int64_t> radices;
    if (axis.exchange == Exchange::shuffles) radices.push_back(axis.threads);
    for (const Pass& pass : passes_of(axis)) radices.push_back(pass.radix);
    name += axis.blocks > 1       ? "cluster."
            : axis.uses_scratch() ? "stockham."
            : axis.threads > 1    ? "shuffle."
                                  : "butterfly.";
    names.push_back(name + join(radices, "x") + (axis.split ? ".split" : ""));
  }
  return join(names, "+");
}

/// Each axis is normalized on its own, which keeps a 16-bit tile in range between them.
std::vector<long double> scales(const Config& config, Normalization normalization) {
  std::vector<long double> list;
  for (const Axis& axis : std::span(config.axes, config.axis_count)) {
    const long double length = axis.size * (config.form.is_cosine() ? 2 : 1);
    list.push_back(normalization == Normalization::none      ? 1
                   : normalization == Normalization::by_size ? 1 / length
                                                             : 1 / std::sqrt(length));
  }
  return list;
}

bool has_exact_block(Scope execution) {
  return execution == Scope::block || execution == Scope::cluster;
}

Traits named(const Plan& planned, const Fft& request) {
  const FftTraits& traits = planned.traits;
  const auto type = [&](DataType kind) { return spell(kind) + " " + spell(request.precision); };
  const auto& lengths = request.size.lengths;
  Traits::Integers valid;
  Traits::Integers most;
  for (const auto& [slots, transforms] : planned.limits) {
    valid.push_back(slots);
    most.push_back(transforms);
  }
  return Traits()
      .add("block_dim", to_integers(traits.block_dim))
      .add("needs_exact_block", std::int64_t{has_exact_block(request.execution)})
      .add("cluster_size", traits.cluster_size)
      .add("shared_memory_size", traits.shared_memory_size)
      .add("storage_size", traits.storage_size)
      .add("stride", traits.stride)
      .add("elements_per_thread", traits.elements_per_thread)
      .add("ffts_per_block", traits.ffts_per_block)
      .add("implicit_type_batching", traits.implicit_type_batching)
      .add("size", request.size.count())
      .add("shape", Traits::Integers(lengths.begin(), lengths.begin() + request.size.dimensions))
      .add("value_type", type(DataType::complex))
      .add("input_type", type(traits.input.type))
      .add("input_length", traits.input.length)
      .add("input_ept", traits.input.elements_per_thread)
      .add("output_type", type(traits.output.type))
      .add("output_length", traits.output.length)
      .add("output_ept", traits.output.elements_per_thread)
      .add("valid_elements_per_thread", valid)
      .add("max_ffts_per_block", most);
}

Entry entry(const Fft& request) {
  const std::vector<Parameter> data{{"void*", "data"}};
  if (request.size.dimensions > 1) return {"execute", "execute_on_tiles", data};
  if (request.execution == Scope::thread) {
    return {"execute", "execute_in_registers", {data[0], {.constant = "nullptr"}}};
  }
  if (request.execute_api == FftApi::shared_memory) {
    return {"execute", "execute_in_shared_memory", data};
  }
  return {"execute", "execute_in_registers", {{"void*", "thread_data"}, {"void*", "scratch"}}};
}

/// Whether two interleaved transforms are computed as one, in pairs of f16. The rest go through
/// f32: a convolution's filter would underflow, and a result could overflow before it is
/// normalized.
bool computes_in_pairs(const Config& config, const Fft& request) {
  return request.precision == Precision::f16 && request.normalization == Normalization::none &&
         !config.form.is_cosine() &&
         std::ranges::all_of(std::span(config.axes, config.axis_count),
                             [](const Axis& axis) { return axis.method == Method::direct; });
}

/// The bits of the nearest f16, twice. `value` is within its range.
std::int64_t half_pair(long double value) {
  const int exponent = std::max(std::ilogb(value), -14);
  const auto steps = std::llrint(std::ldexp(std::abs(value), 10 - exponent));
  return ((value < 0 ? 0x8000 : 0) + ((exponent + 14) << 10) + steps) * 0x10001;
}

std::string complex_literals(const ComplexTable& table, Precision precision) {
  std::vector<long double> parts;
  for (const auto& value : table.values()) parts.insert(parts.end(), {value.real(), value.imag()});
  if (precision != Precision::uint32) return real_literals(parts, precision);
  std::vector<std::int64_t> pairs(parts.size());
  std::ranges::transform(parts, pairs.begin(), half_pair);
  return join(pairs, ",");
}

std::vector<Table> as_source(Tables placed, Precision stored) {
  const auto tables = std::make_shared<const Tables>(std::move(placed));
  const auto table = [&](const char* name, ComplexTable Tables::*which) {
    return Table{name, device_type(stored),
                 [=] { return complex_literals(*tables.*which, stored); }};
  };
  Table roots = table("roots", &Tables::roots);
  roots.is_operands = stored == Precision::f64;
  return {roots, table("twiddles", &Tables::twiddles), {"orders", "UInt16", [=] {
                                                          return join(tables->orders.values(), ",");
                                                        }}};
}

}  // namespace

Blueprint blueprint(const Fft& request, const Target& target) {
  Plan planned = plan(request, target);
  Tables tables = place_tables(planned.config);
  Config& config = planned.config;
  const bool in_pairs = computes_in_pairs(config, request);
  if (in_pairs) config.batching = 1;
  const Precision wide = wide_precision(request.precision);
  const Precision stored = in_pairs ? Precision::uint32 : wide;
  const auto type = [&](Precision precision) {
    return in_pairs ? "ptx::HalfPair" : device_type(precision);
  };
  return {.algorithm = algorithm(config) + (in_pairs ? ".f16x2" : ""),
          .traits = named(planned, request),
          .header = "kernels/fft/entries.cuh",
          .family = "fft",
          .members = {alias("Number", type(request.precision)), alias("Real", type(wide)),
                      formatted("static constexpr {} scales[] = {{{}}};", device_type(wide),
                                real_literals(scales(config, request.normalization), wide)),
                      constant("Config config", config)},
          .tables = as_source(std::move(tables), stored),
          .entries = {entry(request)}};
}

Blueprint convolution_blueprint(const Convolution& request, const Target& target) {
  auto [config, filter, traits] = plan_convolution(request, target);
  const bool is_twisted = filter.embedding == Embedding::twisted;
  Tables tables = place_tables(config, is_twisted);
  const Precision wide = wide_precision(request.precision);
  const Parameter scratch{"void*", "scratch", request.execution == Scope::thread ? "nullptr" : ""};
  const std::string kind = spell(request.data_type) + " ";
  return {
      .algorithm = (is_twisted ? "twisted." : "") + algorithm(config),
      .traits =
          Traits()
              .add("block_dim", to_integers(traits.block_dim))
              .add("needs_exact_block", std::int64_t{has_exact_block(request.execution)})
              .add("cluster_size", traits.cluster_size)
              .add("shared_memory_size", traits.shared_memory_size)
              .add("ffts_per_block", traits.block_dim.y)
              .add("size", request.size)
              .add("length", traits.length)
              .add("storage_size", traits.storage_size)
              .add("stride", traits.stride)
              .add("value_type", (filter.folded ? "complex " : kind) + spell(request.precision))
              .add("filter_size", std::int64_t{filter.taps})
              .add("filter_type", kind + spell(wide))
              .add("spectrum_size", traits.spectrum_size),
      .header = "kernels/fft/convolution.cuh",
      .family = "fft",
      .members = {alias("Number", device_type(request.precision)), alias("Real", device_type(wide)),
                  constant("Config config", config), constant("Filter filter", filter)},
      .tables = as_source(std::move(tables), wide),
      .entries = {
          {"execute", "convolve", {{"void*", "thread_data"}, {"const void*", "spectrum"}, scratch}},
          {"prepare",
           "prepare_filter",
           {{"const void*", "filter"}, {"void*", "spectrum"}, scratch}}}};
}

}  // namespace fft
}  // namespace inlay::codegen
