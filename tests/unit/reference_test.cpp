#include <numbers>

#include "src/reference/dft.hpp"
#include "src/reference/matrix.hpp"
#include "tests/support/catch.hpp"

namespace inlay::reference {
namespace {

TEST_CASE("the reference DFT equals the defining sum") {
  const int size = GENERATE(2, 17, 60, 256);
  const Numbers input = Random(1).numbers(size, {Precision::f64, DataType::complex});
  Numbers expected(size);
  for (int i = 0; i < size * size; ++i) {
    const Real turns = static_cast<Real>(i / size * (i % size) % size) / size;
    expected[i / size] +=
        input[i % size] * std::polar(Real{1}, -2 * std::numbers::pi_v<Real> * turns);
  }
  CHECK(max_relative_error(dft(input, Direction::forward), expected) < 1e-17);
  expected[0] = NAN;
  CHECK(std::isnan(max_relative_error(expected, input)));
}

TEST_CASE("numbers round as their formats define") {
  const auto round = [](Real value, Precision precision) {
    return rounded(value, {precision}).real();
  };
  CHECK(round(0.1L, Precision::f32) == 0.1F);
  CHECK(round(0.1L, Precision::f64) == 0.1);
  CHECK(round(2049, Precision::f16) == 2048);
  CHECK(round(2051, Precision::f16) == 2052);
  CHECK(std::isinf(round(65520, Precision::f16)));
  CHECK(round(0x1.8p-25, Precision::f16) == 0x1p-24);
  CHECK(round(257, Precision::bf16) == 256);
  CHECK(round(1000, Precision::e4m3) == 448);
  CHECK(round(-1e6, Precision::e5m2) == -57344);
  CHECK(round(200, Precision::int8) == -56);
  CHECK((pack({1}, {Precision::f16}) == Bytes{std::byte{0x00}, std::byte{0x3c}}));
}

TEST_CASE("the matmul bound passes a right result and no other") {
  const Matrix a{1, 2, {1, 2}};
  const Matrix b{2, 1, {3, 4}};
  const auto ratio = [&](Real result) {
    return matmul_error_ratio({1, 1, {result}}, {a, b, {}}, Precision::f32, DataType::real);
  };
  CHECK(ratio(11) == 0);
  CHECK(ratio(11.000001) < 1);
  CHECK(ratio(11.0001) > 1);
  CHECK(std::isnan(ratio(NAN)));
}

}  // namespace
}  // namespace inlay::reference
