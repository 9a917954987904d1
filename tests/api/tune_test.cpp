#include "inlay/tune.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "inlay/inlay.hpp"
#include "tests/support/catch.hpp"

namespace inlay::test {
namespace {

const Target target("sm_90");

TEST_CASE("the first candidate is the planner's own plan, and the others are distinct and valid") {
  std::vector<Descriptor> requests{
      Matmul{.size = {13, 17, 19}, .leading_dimension = suggested},
      Matmul{
          .size = {128, 128, 64}, .precision = Precision::f16, .execute_api = MatmulApi::pipeline},
      Matmul{.size = {128, 128, 64},
             .precision = Precision::f16,
             .leading_dimension = suggested,
             .execute_api = MatmulApi::pipeline},
      Solver{.size = {37}, .leading_dimensions = suggested, .batches_per_block = suggested},
      Fft{.size = {8, 12}, .execute_api = FftApi::shared_memory},
      Fft{.size = 64, .precision = Precision::f16, .execution = Scope::warp}};
  for (const int size : {17, 60, 127, 510, 1024}) requests.emplace_back(Fft{.size = size});
  for (Descriptor& request : requests) {
    INFO(request.canonical());
    const auto candidates = tune_candidates(request.set("symbol", "f"), target);
    CHECK(to_json(describe(candidates.front().descriptor, target)) ==
          to_json(describe(request, target)));
    std::set<Descriptor::Values> seen;
    for (const auto& [descriptor, fields] : candidates) {
      CHECK(seen.insert(fields).second);
      CHECK_NOTHROW(describe(descriptor, target));
    }
    CHECK(seen.size() > 3);
  }
}

TEST_CASE("a short transform in one thread is among the first candidates") {
  for (const int size : {17, 32, 60}) {
    const auto candidates = tune_candidates(Fft{.size = size}, target);
    CHECK(std::ranges::any_of(std::span(candidates).first(5), [&](const TuneCandidate& each) {
      return to_fft(each.descriptor).elements_per_thread == size;
    }));
  }
}

TEST_CASE("tuning leaves alone what the descriptor fixes, dense layouts included") {
  for (const auto& each : tune_candidates(Solver{.size = {32}, .batches_per_block = 3}, target)) {
    CHECK(each.fields.size() == 1);
    CHECK(to_solver(each.descriptor).batches_per_block == 3);
    CHECK_FALSE(to_solver(each.descriptor).leading_dimensions.given());
  }
  for (const auto& each : tune_candidates(Solver{.size = {8}}, target)) {
    CHECK(describe(each.descriptor, target).traits.integer("batches_per_block") == 1);
  }
  for (const Descriptor& fixed : std::vector<Descriptor>{
           Random{}, Fft{.size = 8, .execution = Scope::thread}, Fft{.size = 64, .block_dim = 16},
           Matmul{.size = {8, 8, 8}, .block_dim = 32}}) {
    check_mentions(error_from([&] { tune_candidates(fixed, target); }), {"nothing to tune"});
  }
  check_mentions(error_from([] { to_fft(Random{}); }), {"random", "not fft"});
}

TEST_CASE("the fastest candidate that is not rejected wins") {
  const Fft fft{.size = 16};
  std::vector<double> times;
  std::size_t reports = 0;
  const TuneOptions options{
      .most_candidates = 4,
      .measure =
          [&](const Descriptor& candidate, const DeviceCode& code) {
            CHECK(to_fft(candidate).ffts_per_block == code.traits.integer("ffts_per_block"));
            if (times.at(reports) < 0) throw std::runtime_error("wrong values");
            return times[reports];
          },
      .target = target,
      .progress = [&](const TuneTrial&, std::size_t done,
                      std::size_t total) { CHECK((done == ++reports && total == 4)); }};
  const auto tune_with = [&](std::vector<double> given) {
    times = std::move(given);
    reports = 0;
    return tune(fft, options);
  };
  const TuneResult result = tune_with({3, -1, 2, NAN});
  CHECK(result.best == 2);
  CHECK(result.trials[1].error == "wrong values");
  check_mentions(result.trials[3].error, {"nan"});
  CHECK(tune_with({3, 2.99, 4, 0}).best == 0);
  check_mentions(error_from(
                     [&] {
                       tune_with({-1, -1, -1, -1});
                     },
                     ErrorKind::failure),
                 {"none of 4", "wrong values"});
}

TEST_CASE("tuning refuses a function with no standard kernel before it needs a GPU") {
  const Matmul tensors{.size = {64, 64, 16}, .execute_api = MatmulApi::tensors};
  check_mentions(error_from([&] { tune(tensors, {.target = target}); }), {"kernel of your own"});
  check_mentions(error_from([&] { tune(tensors, {.most_candidates = 0}); }), {"most_candidates"});
}

TEST_CASE("C tunes through callbacks, and progress can stop it") {
  inlay_descriptor* descriptor = nullptr;
  REQUIRE(inlay_descriptor_create("fft", &descriptor) == INLAY_SUCCESS);
  REQUIRE(inlay_descriptor_set(descriptor, "size", "16") == INLAY_SUCCESS);
  int calls = 0;
  inlay_tune_options options{
      .arch = "sm_90",
      .most_candidates = 3,
      .measure =
          [](void* user, const char*, const inlay_code* code, double* seconds) {
            const int call = ++*static_cast<int*>(user);
            *seconds = static_cast<double>(inlay_code_module_count(code)) / call;
            return call == 3 ? "too \"late\"" : nullptr;
          },
      .user = &calls};
  const char* json = nullptr;
  REQUIRE(inlay_tune(descriptor, &options, &json) == INLAY_SUCCESS);
  check_mentions(json, {"\"best\": 1", R"(too \"late\")"});
  options.progress = [](void*, const char*, size_t, size_t) { return 1; };
  CHECK(inlay_tune(descriptor, &options, &json) == INLAY_FAILURE);
  CHECK(calls == 4);
  CHECK(json == nullptr);
  inlay_descriptor_destroy(descriptor);
}

}  // namespace
}  // namespace inlay::test
