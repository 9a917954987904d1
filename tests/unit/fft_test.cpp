#include <set>

#include "codegen/fft/plan.hpp"
#include "inlay/convolution.hpp"
#include "tests/support/catch.hpp"

namespace inlay::test {
namespace {

using enum FftType;
constexpr FftApi in_shared = FftApi::shared_memory;

std::string refusal(const Fft& fft, const char* arch = "sm_90") {
  return error_from([&] { describe(fft, Target(arch)); });
}

TEST_CASE("a length that does not work is refused with the nearest that do") {
  check_mentions(refusal({.size = 0}), {"size is 0", "from 2 to 32768"});
  check_mentions(refusal({.size = -8}), {"size is -8"});
  check_mentions(refusal({.size = std::int64_t{1} << 31}), {"size 2147483648", "is 32768"});
  check_mentions(refusal({.size = INT64_MAX}), {"size 9223372036854775807", "is 32768"});
  check_mentions(refusal({.size = 16385}), {"size 16385", "factor 113", "16384 and 16464"});
  check_mentions(refusal({.size = 8221}, "sm_75"), {"65536 B", "8211 and 8228"});
  check_mentions(refusal({.size = 8193, .precision = Precision::f64}), {"2731", "8192 and 8232"});
  check_mentions(refusal({.size = 32768, .precision = Precision::f64}), {"f64", "is 16384"});
  check_mentions(refusal({.size = 32768, .execute_api = in_shared}),
                 {"262144", "232448", "is 29040"});
  check_mentions(refusal({.size = 32768}, "sm_75"), {"131072", "65536", "is 16384"});
  check_mentions(refusal({.size = 65, .execution = Scope::thread}), {"size 65", "thread", "is 64"});
  check_mentions(refusal({.size = 2048, .execution = Scope::warp}), {"warp", "is 1024"});
  check_mentions(refusal({.size = 15, .fft_type = r2c, .real_mode = RealMode::folded}),
                 {"size 15", "folded", "14 and 16"});
  check_mentions(refusal({.size = 15, .fft_type = c2r, .complex_layout = ComplexLayout::packed}),
                 {"size 15", "packed", "14 and 16"});
}

TEST_CASE("a bad FFT is refused with the field, the value and the limit") {
  check_mentions(refusal({.size = 64, .precision = Precision::int8}), {"precision is int8"});
  check_mentions(refusal({.size = 64, .fft_type = c2r, .direction = Direction::forward}),
                 {"direction is forward", "inverse"});
  check_mentions(refusal({.size = 64, .complex_layout = ComplexLayout::full}), {"full", "c2c"});
  check_mentions(refusal({.size = 64, .fft_type = dct2, .real_mode = RealMode::folded}),
                 {"folded", "dct2"});
  check_mentions(refusal({.size = 64, .execution = Scope::warp, .execute_api = in_shared}),
                 {"execute_api is shared_memory", "warp"});
  check_mentions(refusal({.size = 64, .elements_per_thread = 3}),
                 {"elements_per_thread is 3", "2, 4, 8"});
  check_mentions(refusal({.size = 64, .ffts_per_block = 0}), {"ffts_per_block is 0"});
  check_mentions(refusal({.size = 64, .ffts_per_block = INT64_MAX}), {"9223372036854775807"});
  check_mentions(refusal({.size = 64, .precision = Precision::f16, .ffts_per_block = 3}),
                 {"ffts_per_block is 3", "even"});
  check_mentions(refusal({.size = 8192, .ffts_per_block = 4}),
                 {"ffts_per_block is 4", "limit is 3", "232448"});
  check_mentions(refusal({.size = 4096, .block_dim = 33}), {"block_dim is 33,1,1", "at least 64"});
  check_mentions(refusal({.size = 32, .execution = Scope::warp, .block_dim = 64}),
                 {"block_dim is 64,1,1", "8, 16, 32"});
  check_mentions(refusal({.size = 32, .block_dim = {8, 1, 2}}), {"z must be 1"});
  check_mentions(refusal({.size = 32, .ffts_per_block = 2, .block_dim = 8}), {"must equal"});
  check_mentions(refusal({.size = 32, .elements_per_thread = 2, .block_dim = 8}), {"must be 4"});
}

TEST_CASE("a cluster that cannot work is refused with what does") {
  constexpr Scope cluster = Scope::cluster;
  check_mentions(refusal({.size = 65536}), {"is 32768", "execution cluster goes further"});
  check_mentions(refusal({.size = 65536, .execution = cluster}, "sm_80"),
                 {"sm_90", "sm_80", "is 32768"});
  check_mentions(refusal({.size = 262144, .execution = cluster}), {"is 131072"});
  check_mentions(refusal({.size = 30030, .execution = cluster}), {"square", "30000 and"});
  check_mentions(refusal({.size = 64, .execution = cluster}), {"smallest size that works is 128"});
  check_mentions(refusal({.size = 65536, .execution = cluster, .cluster_size = 2}),
                 {"cluster_size is 2", "4, 8"});
  check_mentions(refusal({.size = 4096, .execution = cluster, .ffts_per_block = 2}), {"one row"});
  check_mentions(refusal({.size = 4096, .cluster_size = 2}), {"needs execution cluster"});
  for (const char* operation : {"matmul", "solver", "random", "rma"}) {
    Descriptor request = Descriptor(operation).set("execution", "cluster");
    if (operation[0] != 'r') request.set("size", "8,8,8");
    if (request.operation() == "solver") request.set("function", "potrf");
    if (request.operation() == "rma") request.set("function", "put");
    check_mentions(error_from([&] { describe(request, Target("sm_90")); }),
                   {"only fft and convolution"});
  }
}

TEST_CASE("a bad convolution is refused with the field, the value and the limit") {
  const auto refusal_of = [](const Convolution& request, const char* arch = "sm_90") {
    return error_from([&] { describe(request, Target(arch)); });
  };
  constexpr auto causal = ConvolutionType::causal;
  check_mentions(refusal_of({.size = 1}), {"size is 1", "from 2"});
  check_mentions(refusal_of({.size = INT64_MAX}), {"9223372036854775807"});
  check_mentions(refusal_of({.size = 64, .filter_size = 65}), {"filter_size is 65", "64"});
  check_mentions(refusal_of({.size = 64, .input_size = 32}), {"input_size", "causal"});
  check_mentions(refusal_of({.size = 64, .precision = Precision::int8}), {"precision is int8"});
  check_mentions(
      refusal_of({.size = 64, .convolution_type = causal, .real_mode = RealMode::folded}),
      {"folded", "circular"});
  check_mentions(refusal_of({.size = 40000, .convolution_type = causal}),
                 {"size 40000", "execution cluster", "is 32768"});
  check_mentions(refusal_of({.size = 65536, .execution = Scope::cluster}, "sm_80"),
                 {"sm_90", "is 32768"});
}

TEST_CASE("on chip, a short transform is one thread's, and warps are full") {
  const auto block = [](std::int64_t size, PlanFor work) {
    return traits({.size = size, .plan_for = work}, Target("sm_90")).block_dim;
  };
  CHECK(block(48, PlanFor::streaming).x > 1);
  CHECK(block(48, PlanFor::on_chip) == Dim3{1, 64});
  CHECK((block(729, PlanFor::on_chip).count() - 1) % 32 > 27);
}

TEST_CASE("a bad tile is refused with the field, the value and the limit") {
  check_mentions(refusal({.size = {8, 8}}), {"size 8,8", "must be shared_memory"});
  check_mentions(refusal({.size = {8, 1}, .execute_api = in_shared}), {"size is 8,1", "from 2"});
  check_mentions(refusal({.size = {8, 8},
                          .fft_type = r2c,
                          .complex_layout = ComplexLayout::packed,
                          .execute_api = in_shared}),
                 {"packed", "natural or full"});
  check_mentions(refusal({.size = {256, 256}, .execute_api = in_shared}), {"524288", "232448"});
  check_mentions(refusal({.size = {8, 8}, .execute_api = in_shared, .elements_per_thread = 8}),
                 {"elements_per_thread is 8", "block_dim"});
  check_mentions(refusal({.size = {2, 4096}, .execute_api = in_shared, .block_dim = 8}),
                 {"block_dim is 8,1,1", "256 works"});
  check_mentions(error_from([] { Descriptor("fft").set("size", "2,2,2,2"); }), {"1 to 3"});
}

TEST_CASE("traits describe both sides") {
  const Target target("sm_90");
  Fft fft{.size = 64,
          .fft_type = r2c,
          .complex_layout = ComplexLayout::packed,
          .real_mode = RealMode::folded,
          .elements_per_thread = 4};
  CHECK(traits(fft, target).storage_size == 2);
  CHECK(traits(fft, target).stride == 16);

  fft = {.size = 64, .precision = Precision::f16, .fft_type = c2r, .block_dim = {16, 3}};
  const Traits named = describe(fft, target).traits;
  CHECK(named.integer("ffts_per_block") == 6);
  CHECK(named.integer("implicit_type_batching") == 2);
  CHECK(named.integer("storage_size") == 3);
  CHECK(named.text("input_type") == "complex f16");
  CHECK(named.integer("input_length") == 33);
  CHECK(named.integer("input_ept") == 3);
  CHECK(named.text("output_type") == "real f16");
  CHECK(named.integer("output_length") == 64);
  CHECK(named.integer("output_ept") == 4);
}

TEST_CASE("the cost model picks the method") {
  const auto algorithm = [](int size) {
    return describe(Fft{.size = size}, Target("90")).algorithm;
  };
  CHECK(algorithm(510).starts_with("stockham."));
  CHECK(algorithm(257).starts_with("rader256."));
  CHECK(algorithm(509).starts_with("bluestein1024."));  // 508 has the factor 127.
  CHECK(algorithm(32768).ends_with(".split"));
  const auto computes_in_f16 = [](Fft fft) {
    fft.precision = Precision::f16;
    return describe(fft, Target("90")).algorithm.ends_with(".f16x2");
  };
  CHECK(computes_in_f16({.size = 1000}));
  CHECK_FALSE(computes_in_f16({.size = 509}));
  CHECK_FALSE(computes_in_f16({.size = 1000, .normalization = Normalization::by_size}));
}

/// Whether all lanes that shared memory serves together hit different banks, in the whole block.
template <typename Slot>
bool is_conflict_free(const codegen::fft::Config& config, int banks, Slot slot_of) {
  const auto& axis = config.axes[0];
  const int threads = axis.threads * config.rows;
  for (int first = 0; first < threads; first += banks) {
    std::set<unsigned> used;
    for (int lane = first; lane < std::min(first + banks, threads); ++lane) {
      const unsigned slot =
          lane / axis.threads * axis.scratch_stride + slot_of(lane % axis.threads);
      if (!used.insert(slot % banks).second) return false;
    }
  }
  return true;
}

TEST_CASE("exchanges with the suggested settings have no bank conflict") {
  const Precision precision = GENERATE(Precision::f32, Precision::f64);
  const int banks = 128 / size_of(precision, DataType::complex);
  for (int size = 2; size * size_of(precision) <= 65536; size *= 2) {
    const auto config =
        codegen::fft::plan({.size = size, .precision = precision}, Target("sm_90")).config;
    const auto& axis = config.axes[0];
    for (int index = 0; index + 1 < axis.pass_count; ++index) {
      CAPTURE(size, banks, index);
      const auto& pass = axis.passes[index];
      bool all_free = true;
      for (int i = 0; i < size / axis.threads; ++i) {
        all_free =
            all_free &&
            is_conflict_free(
                config, banks,
                [&](int rank) {
                  return pass.output.slot(pass.first_output(rank + i / pass.radix * axis.threads) +
                                          i % pass.radix * pass.span);
                }) &&
            is_conflict_free(config, banks,
                             [&](int rank) { return pass.output.slot(rank + i * axis.threads); });
      }
      CHECK(all_free);
    }
  }
}

/// Whether the request is accepted, and then also whether it fits the target.
bool is_planned(const Fft& fft, const Target& target) {
  FftTraits shape;
  if (error_from([&] { shape = traits(fft, target); }) != "no error") return false;
  INFO(Descriptor(fft).canonical());
  CHECK((shape.shared_memory_size <= target.max_shared_bytes() && shape.block_dim.count() <= 1024 &&
         shape.stride * shape.elements_per_thread >= fft.size.count() &&
         fft.elements_per_thread.given().value_or(shape.elements_per_thread) ==
             shape.elements_per_thread));
  return true;
}

TEST_CASE("every promised length has a plan") {
  const Target target("sm_90");
  std::vector<int> missing;
#ifdef __SANITIZE_ADDRESS__
  constexpr int step = 13;  // Planning is 30 times slower here, and the plain build takes them all.
#else
  constexpr int step = 1;
#endif
  for (int size = 2; size <= 32768; size += step) {
    const bool is_smooth = codegen::fft::largest_prime_factor(size) <= 13;
    const bool in_f64 = size <= 2048 || (is_smooth && size <= 16384);
    if (((size <= 4096 || is_smooth) && !is_planned({.size = size}, target)) ||
        (in_f64 && !is_planned({.size = size, .precision = Precision::f64}, target)) ||
        (size <= 1024 && !is_planned({.size = size, .execution = Scope::warp}, target)) ||
        (size <= 64 && !is_planned({.size = size, .execution = Scope::thread}, target))) {
      missing.push_back(size);
    }
  }
  CAPTURE(missing);
  CHECK(missing.empty());
}

TEST_CASE("every divisor of a smooth length is a valid elements_per_thread") {
  const int size = GENERATE(2, 60, 243, 1001, 3000, 4096, 30030, 32768);
  const FftType type = GENERATE(c2c, r2c);
  for (int elements = 2; elements <= 64; ++elements) {
    CAPTURE(size, elements);
    CHECK(is_planned({.size = size, .fft_type = type, .elements_per_thread = elements},
                     Target("sm_90")) == (size % elements == 0 && size / elements <= 1024));
  }
}

TEST_CASE("the listed settings are exactly those that are accepted") {
  const Target target(GENERATE("sm_75", "sm_90"));
  Fft fft = GENERATE(Fft{.size = 4096}, Fft{.size = 1009}, Fft{.size = 4093}, Fft{.size = 8192},
                     Fft{.size = 360, .precision = Precision::f16, .execute_api = in_shared},
                     Fft{.size = 94, .fft_type = c2r, .execution = Scope::warp});
  const auto listed = valid_settings(fft, target);
  const std::int64_t step = traits(fft, target).implicit_type_batching;
  for (std::int64_t elements = 1; elements <= 65; ++elements) {
    const std::int64_t most =
        step * std::ranges::count(listed, elements, &FftSettings::elements_per_thread);
    CAPTURE(fft.size.count(), elements, most);
    fft.elements_per_thread = elements;
    fft.ffts_per_block = most;
    CHECK(is_planned(fft, target) == (most > 0));
    fft.ffts_per_block = most + step;
    CHECK(!is_planned(fft, target));
  }
}

TEST_CASE("a transform and its inverse agree on their shape, as do suggested and given settings") {
  const Target target("sm_90");
  for (int size = 2; size <= 4096; size += size / 8 + 1) {
    CAPTURE(size);
    const FftTraits forward = traits(Fft{.size = size, .fft_type = r2c}, target);
    CHECK((forward.block_dim == traits(Fft{.size = size, .fft_type = c2r}, target).block_dim));
    const Fft given{.size = size,
                    .fft_type = r2c,
                    .elements_per_thread = forward.elements_per_thread,
                    .ffts_per_block = forward.ffts_per_block};
    CHECK((forward.block_dim == traits(given, target).block_dim));
  }
}

}  // namespace
}  // namespace inlay::test
