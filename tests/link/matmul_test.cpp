#include "inlay/matmul.hpp"

#include <algorithm>
#include <bit>

#include "base/files.hpp"
#include "base/text.hpp"
#include "inlay/pipeline.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/linking.hpp"
#include "tests/support/system.hpp"
#include "tools/bench/gemm.hpp"

namespace inlay::test {
namespace {

using enum Precision;

gpu::Program program_for(Matmul matmul) {
  matmul.symbol = "product";
  return {R"(
extern "C" __global__ void __launch_bounds__(product_traits::block_dim[0])
kernel(const char* alpha, const char* beta, int a, int b, int c) {
  extern __shared__ __align__(16) char shared[];
  product(alpha, shared + a, shared + b, beta, shared + c);
})",
          {matmul}};
}

bool has(const std::string& ptx, const char* instruction) {
  return ptx.find(instruction) != std::string::npos;
}

TEST_CASE("each precision gets its instruction, with no stack, spill or barrier") {
  const auto [precision, instruction] = GENERATE(table<PerOperand<Precision>, const char*>(
      {{f16, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"},
       {bf16, "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"},
       {{tf32, tf32, f32}, "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"},
       {{e4m3, e4m3, f32}, "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32"},
       {{int8, int8, int32}, "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32"},
       {f64, "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64"},
       {f32, "fma.rn.f32"}}));
  const std::string ptx =
      check_inlines(program_for({.size = {64, 64, 64}, .precision = precision}), Target("sm_90"));
  check_mentions(ptx, {instruction});
  CHECK(has(ptx, "ldmatrix") == (precision.a != f32 && precision.a != f64));
  CHECK(has(ptx, "mma.") == (precision.a != f32));
  CHECK_FALSE(has(ptx, "bar."));
}

TEST_CASE("the largest sizes compile") {
  const MatmulSize size = GENERATE(MatmulSize{INT32_MAX - 8, 1, 1}, MatmulSize{1, 1, INT32_MAX},
                                   MatmulSize{46340, 46340, 1});
  Matmul matmul{.size = size, .precision = int8, .block_dim = 1024};
  matmul.operand_memory = OperandMemory::global;
  CHECK_FALSE(compile_blas_execute(matmul, Target("sm_90")).modules.at(0).empty());
}

TEST_CASE("narrow integers are not joined into dp2a, which NVVM gets wrong") {
  const Matmul matmul{.size = {32, 16, 26},
                      .precision = {int8, int8, int32},
                      .data_type = DataType::complex,
                      .alignment = 16,
                      .block_dim = 1024};
  CHECK_FALSE(has(check_inlines(program_for(matmul), Target("sm_90")), "dp2a"));
}

TEST_CASE("declared alignment decides the width of loads") {
  const auto ptx_for = [](int alignment) {
    return kernel_ptx(program_for({.size = {16, 16, 16}, .alignment = alignment}), Target("sm_90"));
  };
  CHECK(has(ptx_for(16), "ld.shared.v4"));
  CHECK_FALSE(has(ptx_for(4), "ld.shared.v"));
}

TEST_CASE("ragged tiles test their last row and column, and not each slot") {
  const auto comparisons = [](MatmulSize size) {
    const std::string ptx = check_inlines(
        program_for(
            {.size = size, .leading_dimension = suggested, .alignment = 16, .block_dim = 64}),
        Target("sm_90"));
    return std::ranges::count_if(split(ptx, "\n"),
                                 [](std::string_view line) { return line.starts_with("setp"); });
  };
  CHECK(comparisons({47, 47, 16}) <= comparisons({48, 48, 16}) + 6);
}

TEST_CASE("a block of 1024 threads does not spill") {
  check_inlines(
      program_for({.size = {96, 96, 64}, .precision = GENERATE(f16, f32, f64), .block_dim = 1024}),
      Target("sm_90"));
}

TEST_CASE("a thread's own operands stay in registers") {
  const std::int64_t side = GENERATE(2, 3, 6);
  check_inlines(
      {R"(
extern "C" __global__ void kernel(float* memory) {
  constexpr int count = product_traits::a_size;
  float a[count], b[count], c[count];
  for (int i = 0; i < count; ++i) a[i] = memory[i], b[i] = memory[count + i];
  const float one = 1, zero = 0;
  product(&one, a, b, &zero, c);
  for (int i = 0; i < count; ++i) memory[i] = c[i];
})",
       {Matmul{.size = {side, side, side}, .execution = Scope::thread, .symbol = "product"}}},
      Target("sm_90"));
}

TEST_CASE("accumulators stay in registers, and each road has its instructions") {
  const Target target(GENERATE("sm_90", "sm_80"));
  for (const bench::Case& each : bench::gemm_cases(target, false)) {
    if (!each.name.ends_with(each.name.starts_with("scaled") ? "8192" : "4096") ||
        (target.capability() == 80 && each.name != "bf16 4096"))
      continue;
    INFO(each.name << " for " << target.name());
    const std::string ptx = check_inlines(each.program, target);
    if (each.name.starts_with("mma")) {
      check_mentions(ptx, {"cp.async.bulk.tensor.3d", "ldmatrix", "mma.sync"});
      continue;
    }
    if (each.program.target != Target("sm_90a")) {
      check_mentions(ptx, {"cp.async.commit_group", "cp.async.wait_group 1"});
      continue;
    }
    check_mentions(ptx, {"wgmma.mma_async", "cp.async.bulk.tensor.3d", "mbarrier.try_wait",
                         "fence.proxy.async", "trap"});
    if (each.name == "bf16 4096")
      check_mentions(ptx, {"m64n256k16", ".multicast::cluster", "barrier.cluster.wait"});
    check_mentions(error_from([&] { link(gpu::to_link_request(each.program, target), target); }),
                   {"sm_90a"});
  }
}

TEST_CASE("a large 16-bit product has four mma for each load of a factor") {
  const std::string ptx = check_inlines(program_for({.size = {128, 128, 64},
                                                     .precision = {f16, f16, f32},
                                                     .leading_dimension = suggested,
                                                     .alignment = PerOperand<std::int64_t>{16}}),
                                        Target("sm_90"));
  const auto count = [&](std::string_view instruction) {
    return std::ranges::count_if(
        split(ptx, "\n"), [&](std::string_view line) { return line.starts_with(instruction); });
  };
  CHECK(count("ldmatrix") > 0);
  CHECK(count("mma.sync") == 4 * count("ldmatrix"));
}

TEST_CASE("tensor maps are acquired before their first use, unless they are a parameter") {
  const auto ptx_for = [](const std::string& parameter, const std::string& address) {
    const std::string source = R"(
struct alignas(64) Arguments { char bytes[tile_traits::arguments_size]; };
extern "C" __global__ void __launch_bounds__(tile_traits::block_dim[0])
kernel()" + parameter + R"(, float* c) {
  extern __shared__ __align__(16) char shared[];
  unsigned state[2];
  float sums[tile_traits::fragment_size] = {};
  tile_begin(shared, state);
  tile()" + address + R"(, shared, state, 0, 0, 0, sums);
  tile_end(shared);
  tile_store_fragment(sums, c, 64, 64, 64);
})";
    const Matmul matmul{.size = {64, 64, 64},
                        .precision = {f16, f16, f32},
                        .execute_api = MatmulApi::pipeline,
                        .symbol = "tile"};
    return check_inlines({source, {matmul}, Target("sm_90a")}, Target("sm_90"));
  };
  const char* const fence = "fence.proxy.tensormap::generic.acquire.sys";
  const std::string ptx = ptx_for("const Arguments* arguments", "arguments");
  CHECK(ptx.find(fence) < ptx.rfind(fence));
  // The loop over k starts with this wait.
  CHECK(ptx.rfind(fence) < ptx.rfind("mbarrier.try_wait", ptx.find("cp.async.bulk.tensor")));
  CHECK(ptx.find("fence.proxy.async.global") < ptx.find("cp.async.bulk.tensor"));
  const std::string by_value = ptx_for("const __grid_constant__ Arguments arguments", "&arguments");
  CHECK(by_value.find("isspacep.param") < by_value.find(fence));
}

TEST_CASE("on Blackwell, the map of a small factor has the driver's faulty bit cleared") {
  const ScopedVariable driver("INLAY_CUDA_DRIVER", fake_cuda());
  const auto has_bit = [](const char* major, std::int64_t lda) {
    const ScopedVariable capability("FAKE_MAJOR", major);
    const Matmul matmul{.size = {64, 64, 64},
                        .precision = f16,
                        .arrangement = PerOperand{Arrangement::row_major},
                        .execute_api = MatmulApi::pipeline};
    alignas(16) static const char data[16] = {};
    const auto arguments =
        prepare_pipeline(matmul, Target("sm_90"),
                         {.size = {64, 64, 64}, .a = data, .b = data, .lda = lda, .ldb = lda});
    return (std::bit_cast<std::array<std::uint64_t, sizeof arguments / 8>>(arguments)[1] >> 21) %
               2 ==
           1;
  };
  CHECK_FALSE(has_bit("10", 72));
  CHECK_FALSE(has_bit("12", 1032));
  CHECK(has_bit("12", 1040));
  CHECK(has_bit("9", 72));
}

Matmul scores() {
  using enum Arrangement;
  return {.size = {128, 128, 128},
          .precision = bf16,
          .arrangement = PerOperand{row_major, col_major, row_major},
          .execute_api = MatmulApi::tensors,
          .shared_layout = SharedLayout::suggested,
          .symbol = "score",
          .fragment_rows = FragmentRows::warp};
}

gpu::Program attention(const std::function<void(Matmul&)>& change) {
  Matmul mix = scores();
  mix.arrangement = PerOperand{Arrangement::row_major};
  mix.a_memory = FactorMemory::registers;
  mix.symbol = "mix";
  change(mix);
  const std::string text = read_file(source_root() / "examples/attention.cpp", 1 << 20);
  const std::size_t start = text.find("R\"(") + 3;
  return {text.substr(start, text.find(")\";") - start), {scores(), mix}, Target("sm_90a")};
}

TEST_CASE("attention stays in registers, and its products are not serialized") {
  CHECK(warnings_from([] { check_inlines(attention([](Matmul&) {}), Target("sm_90")); }).empty());
}

TEST_CASE("a loop that starts from a cleared fragment keeps a product in flight") {
  const gpu::Program program{R"(
using namespace score_traits;
struct alignas(64) Arguments { char bytes[arguments_size]; };
extern "C" __global__ void __launch_bounds__(block_dim[0])
kernel(const __grid_constant__ Arguments given, float* c, int steps) {
  extern __shared__ __align__(1024) char shared[];
  auto* const a = score_open_a(shared);
  auto* const b = score_open_b(shared + a_ring_size);
  float sums[fragment_size];
  score_clear(sums);
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    score_load_a(&given, a, step, 0, 128 * step, 0);
    score_load_b(&given, b, step, 128 * step, 0, 0);
    score_issue(score_wait_a(a, step), score_wait_b(b, step), 1, sums);
    score_wait(1, sums);
    if (step > 0) score_release_a(a, step - 1), score_release_b(b, step - 1);
  }
  score_wait(0, sums);
  score_store_fragment(sums, c, 128, 128, 128);
})",
                             {scores()},
                             Target("sm_90a")};
  CHECK(warnings_from([&] { check_inlines(program, Target("sm_90")); }).empty());
}

TEST_CASE("an operand of another type or block does not compile, and both sides are named") {
  const auto outcome = [](const auto& change) {
    return error_from([&] { kernel_ptx(attention(change), Target("sm_90")); });
  };
  check_mentions(outcome([](Matmul& mix) { mix.precision = f16; }),
                 {"inlay_operand_bf16_128x128_threads256", "inlay_operand_f16_128x128_threads256"});
  check_mentions(outcome([](Matmul& mix) { mix.block_dim = 128; }), {"_threads256", "_threads128"});
}

TEST_CASE("the tensor API and both pipelines compile with clang") {
  Matmul matmul{.size = {64, 64, 64}, .precision = f16, .execute_api = MatmulApi::tensors};
  check_clang_compiles(matmul, Target("sm_90"));
  matmul.execute_api = MatmulApi::pipeline;
  check_clang_compiles(matmul, Target("sm_75"));
  check_clang_compiles(matmul, Target("sm_90a"));
  check_clang_compiles(scores(), Target("sm_90a"));
  matmul.precision = f32;
  matmul.compute = Compute::split;
  check_clang_compiles(matmul, Target("sm_90a"));
}

TEST_CASE("the source compiles with clang") {
  const auto precision = GENERATE(PerOperand{f16}, PerOperand{f32}, PerOperand{f64},
                                  PerOperand{int8, uint8, int32}, PerOperand{e4m3, e5m2, bf16});
  check_clang_compiles(Matmul{.size = {33, 32, 40}, .precision = precision}, Target("sm_90"));
}

}  // namespace
}  // namespace inlay::test
