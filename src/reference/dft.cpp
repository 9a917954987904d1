#include "src/reference/dft.hpp"

#include <numbers>

namespace inlay::reference {
namespace {

/// The DFT of every `stride`-th value. `roots` are those of the whole length.
Numbers strided_dft(const Number* input, std::size_t stride, const Numbers& roots) {
  const std::size_t size = roots.size() / stride;
  if (size == 1) return {*input};
  std::size_t factor = 2;
  while (size % factor != 0) ++factor;
  Numbers output(size);
  for (std::size_t residue = 0; residue < factor; ++residue) {
    const Numbers part = strided_dft(input + residue * stride, stride * factor, roots);
    std::size_t power = 0;
    for (std::size_t first = 0; first < size; first += part.size()) {
      for (std::size_t k = 0; k < part.size(); ++k) {
        output[first + k] += part[k] * roots[power * stride];
        power += residue;
        if (power >= size) power -= size;
      }
    }
  }
  return output;
}

Numbers real_to_complex(const Fft& fft, std::span<const Number> input) {
  Numbers signal;
  for (const Number& value : input) {
    signal.emplace_back(value.real());
    if (fft.real_mode == RealMode::folded) signal.emplace_back(value.imag());
  }
  Numbers spectrum = dft(signal, Direction::forward);
  if (fft.complex_layout != ComplexLayout::full) spectrum.resize(signal.size() / 2 + 1);
  if (fft.complex_layout == ComplexLayout::packed) {
    spectrum.front().imag(spectrum.back().real());
    spectrum.pop_back();
  }
  return spectrum;
}

Numbers complex_to_real(const Fft& fft, std::span<const Number> input) {
  const std::size_t size = fft.size.count();
  Numbers spectrum(size);
  spectrum[0] = input[0].real();
  for (std::size_t k = 1; 2 * k < size; ++k) {
    spectrum[k] = input[k];
    spectrum[size - k] = std::conj(input[k]);
  }
  if (size % 2 == 0) {
    const bool is_packed = fft.complex_layout == ComplexLayout::packed;
    spectrum[size / 2] = is_packed ? input[0].imag() : input[size / 2].real();
  }
  const Numbers signal = dft(spectrum, Direction::inverse);
  const bool is_folded = fft.real_mode == RealMode::folded;
  Numbers output;
  for (std::size_t n = 0; n < size; n += is_folded ? 2 : 1) {
    output.emplace_back(signal[n].real(), is_folded ? signal[n + 1].real() : 0);
  }
  return output;
}

/// cos(pi (2n + 1) k / 2N) is the real part of an entry of the DFT matrix of order 4N.
Numbers cosine_transform(FftType type, std::span<const Number> input) {
  const bool is_second = type == FftType::dct2;
  Numbers padded(4 * input.size());
  for (std::size_t n = 0; n < input.size(); ++n) padded[is_second ? 2 * n + 1 : n] = input[n];
  padded[0] /= 2;
  const Numbers sums = dft(padded, Direction::forward);
  Numbers output(input.size());
  for (std::size_t k = 0; k < output.size(); ++k) {
    output[k] = 2 * sums[is_second ? k : 2 * k + 1].real();
  }
  return output;
}

bool is_cosine(const Fft& fft) {
  return fft.fft_type == FftType::dct2 || fft.fft_type == FftType::dct3;
}

Numbers along_every_axis(const Fft& fft, Numbers values) {
  std::size_t pitch = values.size();
  for (const std::size_t length : std::span(fft.size.lengths).first(fft.size.dimensions)) {
    pitch /= length;
    for (std::size_t index = 0; index < values.size() / length; ++index) {
      Number* const first = &values[index / pitch * pitch * length + index % pitch];
      Numbers line(length);
      for (std::size_t n = 0; n < length; ++n) line[n] = first[n * pitch];
      line = is_cosine(fft) ? cosine_transform(fft.fft_type, line)
                            : dft(line, fft.direction.value_or(Direction::forward));
      for (std::size_t n = 0; n < length; ++n) first[n * pitch] = line[n];
    }
  }
  return values;
}

}  // namespace

Numbers dft(std::span<const Number> input, Direction direction) {
  const Real turn = (direction == Direction::forward ? -2 : 2) * std::numbers::pi_v<Real>;
  Numbers roots(input.size());
  for (std::size_t i = 0; i < roots.size(); ++i)
    roots[i] = std::polar(Real{1}, turn * i / roots.size());
  return strided_dft(input.data(), 1, roots);
}

Numbers transform(const Fft& fft, std::span<const Number> input) {
  Numbers output = fft.fft_type == FftType::r2c ? real_to_complex(fft, input)
                   : fft.fft_type == FftType::c2r
                       ? complex_to_real(fft, input)
                       : along_every_axis(fft, {input.begin(), input.end()});
  if (fft.normalization == Normalization::none) return output;
  const auto length =
      static_cast<Real>(fft.size.count() << (is_cosine(fft) ? fft.size.dimensions : 0));
  for (Number& value : output) {
    value /= fft.normalization == Normalization::by_size ? length : std::sqrt(length);
  }
  return output;
}

Numbers random_input(const Fft& fft, Random& random) {
  const std::size_t size = fft.size.count();
  const ElementType complex{fft.precision, DataType::complex};
  if (fft.fft_type == FftType::c2c) return random.numbers(size, complex);
  if (fft.fft_type != FftType::c2r) {
    return fft.real_mode == RealMode::folded ? random.numbers(size / 2, complex)
                                             : random.numbers(size, {fft.precision});
  }
  if (fft.complex_layout == ComplexLayout::packed) return random.numbers(size / 2, complex);
  Numbers spectrum = random.numbers(size / 2 + 1, complex);
  spectrum.front().imag(0);
  if (size % 2 == 0) spectrum.back().imag(0);
  while (fft.complex_layout == ComplexLayout::full && spectrum.size() < size) {
    spectrum.push_back(std::conj(spectrum[size - spectrum.size()]));
  }
  return spectrum;
}

Real max_relative_error(std::span<const Number> result, std::span<const Number> expected) {
  Real error = result.size() == expected.size() ? 0 : NAN;
  Real largest = 0;
  for (std::size_t i = 0; i < std::min(result.size(), expected.size()); ++i) {
    error = worse(error, std::abs(result[i] - expected[i]));
    largest = std::max(largest, std::abs(expected[i]));
  }
  return error / largest;
}

Real fft_tolerance(std::int64_t size, Precision precision) {
  std::int64_t rough = size;
  for (const int prime : {2, 3, 5, 7, 11, 13}) {
    while (rough % prime == 0) rough /= prime;
  }
  const Real digits = std::log10(static_cast<Real>(size));
  return (rough > 1 ? 2 : 1) *
         (precision == Precision::f64 ? 5e-15 + 5e-16 * digits : 2e-6 + 5e-7 * digits);
}

Real fft_error_ratio(const Fft& fft, std::span<const Number> result,
                     std::span<const Number> expected) {
  const std::int64_t size = fft.size.count();
  if (size_of(fft.precision) > 2) {
    return max_relative_error(result, expected) / fft_tolerance(size, fft.precision);
  }
  if (result.size() != expected.size()) return NAN;
  Real error = 0;
  Real energy = 0;
  for (std::size_t i = 0; i < result.size(); ++i) {
    error += std::norm(result[i] - expected[i]);
    energy += std::norm(expected[i]);
  }
  return std::sqrt(error / energy) / (unit_roundoff(fft.precision) * (2 + std::log2(size)));
}

}  // namespace inlay::reference
