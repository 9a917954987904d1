// Convolution with a filter, by FFT. docs/convolution.md gives the calling contract.
#pragma once

#include "inlay/fft.hpp"

namespace inlay {

/// With the signal x and the filter h: y[n] = sum h[m] x[n - m], or for a correlation
/// sum conj(h[m]) x[n + m]. Beyond its ends, x is zero, or repeats if the type is circular.
enum class ConvolutionType { circular, causal, correlation, circular_correlation };

struct Convolution {
  std::int64_t size = 0;                      ///< Of the signal and of the result.
  std::optional<std::int64_t> filter_size{};  ///< Unset: `size`.
  /// With `causal`: the signal is zero from here on, whatever its slots hold. Unset: `size`.
  std::optional<std::int64_t> input_size{};
  ConvolutionType convolution_type = ConvolutionType::circular;
  Precision precision = Precision::f32;
  DataType data_type = DataType::real;
  RealMode real_mode = RealMode::normal;
  Scope execution = Scope::block;
  PlanFor plan_for = PlanFor::streaming;
  Setting<std::int64_t> ffts_per_block = suggested;
  Setting<Dim3> block_dim = suggested;
  Setting<std::int64_t> cluster_size = suggested;
  std::optional<std::string> symbol{};
};

struct ConvolutionTraits {
  Dim3 block_dim;
  std::int64_t cluster_size = 1;
  std::int64_t shared_memory_size = 0;  ///< Bytes behind `scratch`.
  std::int64_t length = 0;              ///< Elements of a signal. A folded pair is one.
  std::int64_t storage_size = 0;        ///< Elements in `thread_data`.
  std::int64_t stride = 0;              ///< Slot i holds element rank + i * stride.
  std::int64_t spectrum_size = 0;       ///< Complex values of a prepared filter.
};

INLAY_API Convolution to_convolution(const Descriptor& descriptor);

// These are templates so that braces which fit an Fft too, as in traits({.size = 64,
// .ffts_per_block = 2}, target), mean the Fft.
template <typename = void>
INLAY_API Descriptor to_descriptor(const Convolution& convolution);
template <typename = void>
INLAY_API ConvolutionTraits traits(const Convolution& convolution, const Target& target);

template <>
Descriptor to_descriptor(const Convolution& convolution);
template <>
ConvolutionTraits traits(const Convolution& convolution, const Target& target);

}  // namespace inlay
