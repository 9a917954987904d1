#include "inlay/pipeline.hpp"
#include "tests/support/catch.hpp"

namespace inlay::test {
namespace {

using enum Precision;

std::string refusal(const Matmul& matmul) {
  return error_from([&] { describe(matmul, Target("sm_90")); });
}

std::string algorithm(const Matmul& matmul, const char* arch = "sm_90") {
  return describe(matmul, Target(arch)).algorithm;
}

TEST_CASE("a bad matmul is refused with the field, the value and the limit") {
  constexpr MatmulSize small{16, 16, 16};
  check_mentions(refusal({.size = {0, 4, 4}}), {"size is 0,4,4", "at least 1"});
  check_mentions(refusal({.size = {4, -1, 4}}), {"size is 4,-1,4"});
  check_mentions(refusal({.size = {4, 4, std::int64_t{1} << 31}}), {"2147483648", "2147483647 B"});
  check_mentions(refusal({.size = {INT64_MAX, INT64_MAX, INT64_MAX}}), {"size", "2147483647 B"});
  for (const MatmulSize size : {MatmulSize{INT32_MAX, 1, 1}, MatmulSize{1, INT32_MAX - 7, 1}}) {
    check_mentions(
        refusal({.size = size, .precision = Precision::int8, .execution = Scope::thread}),
        {"size is", "2147483639"});
  }
  check_mentions(refusal({.size = {140, 140, 140}}), {"235200 B", "232448 B", "139,139,139"});
  check_mentions(refusal({.size = small, .leading_dimension = {15, 16, 16}}),
                 {"leading_dimension of a is 15", "at least 16"});
  check_mentions(refusal({.size = small, .alignment = 2}), {"alignment of a is 2", "from 4"});
  check_mentions(refusal({.size = small, .alignment = {4, 12, 4}}), {"alignment of b is 12"});
  check_mentions(refusal({.size = small, .precision = {int8, f16, f32}}),
                 {"precision int8,f16,f32"});
  check_mentions(refusal({.size = small, .block_dim = 1025}), {"block_dim", "1025", "1024"});
  check_mentions(refusal({.size = small, .block_dim = 0}), {"block_dim is 0,1,1"});
  check_mentions(refusal({.size = small, .block_dim = {1, 1, 65}}), {"block_dim.z is 65", "64"});
  check_mentions(refusal({.size = small, .execution = Scope::warp, .block_dim = 48}),
                 {"multiple of 32"});
}

TEST_CASE("a bad request for an accumulator or a pipeline is refused") {
  constexpr MatmulSize tile{128, 128, 32};
  constexpr auto tensors = MatmulApi::tensors;
  constexpr auto pipeline = MatmulApi::pipeline;
  check_mentions(refusal({.size = tile, .execute_api = tensors, .block_dim = 32}),
                 {"accumulator", "32 threads"});
  check_mentions(refusal({.size = tile, .execution = Scope::thread, .execute_api = tensors}),
                 {"execution is thread"});
  check_mentions(refusal({.size = tile, .shared_layout = SharedLayout::suggested}),
                 {"shared_layout", "tensors"});
  check_mentions(refusal({.size = tile, .pipeline_depth = 3}),
                 {"pipeline_depth", "execute_api pipeline"});
  check_mentions(refusal({.size = tile, .execute_api = pipeline, .pipeline_depth = 1}),
                 {"pipeline_depth is 1", "from 2"});
  check_mentions(refusal({.size = tile, .execute_api = pipeline, .pipeline_depth = 9}),
                 {"232448 B", "6 stage"});
  check_mentions(refusal({.size = tile, .execute_api = pipeline, .cluster_dim = {2, 2}}),
                 {"cluster_dim is 2,2"});
  check_mentions(refusal({.size = tile, .leading_dimension = 128, .execute_api = pipeline}),
                 {"prepare_pipeline"});
  check_mentions(refusal({.size = tile, .execute_api = tensors, .functions = {"claer"}}),
                 {"'claer'", "mean clear"});
}

TEST_CASE("a way to compute or to chain is refused where it does not apply") {
  const auto refusal_of = [](std::initializer_list<std::pair<const char*, const char*>> fields) {
    Descriptor matmul = Descriptor("matmul").set("size", "64,64,32").set("execute_api", "tensors");
    for (const auto& [name, value] : fields) matmul.set(name, value);
    return error_from([&] { describe(matmul, Target("sm_90")); });
  };
  check_mentions(refusal_of({{"compute", "rounded"}}), {"rounded needs a and b of tf32", "f32"});
  check_mentions(refusal_of({{"compute", "split"}, {"precision", "f16"}}),
                 {"split needs a and b of f32", "f16"});
  check_mentions(refusal_of({{"scaling", "block"}}), {"needs execute_api pipeline, not tensors"});
  check_mentions(refusal_of({{"scaling", "block"}, {"execute_api", "pipeline"}}), {"e4m3", "f32"});
  check_mentions(refusal_of({{"scaling", "block"},
                             {"execute_api", "pipeline"},
                             {"precision", "e4m3"},
                             {"size", "64,64,96"}}),
                 {"64,64,96", "divide 128"});
  check_mentions(refusal_of({{"fragment_rows", "warp"}}), {"tensor cores", "precision f32"});
  check_mentions(
      refusal_of({{"a_memory", "registers"}, {"precision", "f16"}, {"size", "64,64,24"}}),
      {"multiple of 16", "64,64,24"});
  check_mentions(refusal_of({{"functions", "to_operand"}}), {"fragment_rows must be warp"});
  check_mentions(refusal_of({{"functions", "row_max"}, {"data_type", "complex"}}), {"no order"});
  check_mentions(refusal_of({{"pipeline_depth", "2"}, {"block_dim", "100"}}), {"whole warps"});
  check_mentions(refusal_of({{"pipeline_depth", "16"}, {"size", "128,128,32"}}),
                 {"263168 B", "232448 B"});
  check_mentions(refusal_of({{"loading_warp", "true"}, {"block_dim", "1024"}}), {"no room"});
}

TEST_CASE("a pipeline says which road it took, and why") {
  const Matmul matmul{
      .size = {128, 128, 64}, .precision = bf16, .execute_api = MatmulApi::pipeline};
  const Description hopper = describe(matmul, Target("sm_90a"));
  CHECK(hopper.algorithm == "tma+wgmma.m64n128k16");
  CHECK(hopper.link_arch == "sm_90a");
  const Description plain = describe(matmul, Target("sm_90"));
  CHECK(plain.algorithm == "tma+mma.m16n8k16");
  CHECK(algorithm(matmul, "sm_120") == "tma+mma.m16n8k16");
  CHECK(algorithm(matmul, "sm_80") == "cp.async+mma.m16n8k16");
  CHECK(plain.link_arch == "sm_90");
  check_mentions(plain.traits.text("tma_obstacle"), {"sm_90a"});
}

TEST_CASE("a pipeline's operands are checked on the host") {
  const Matmul matmul{.size = {64, 64, 64}, .precision = f16, .execute_api = MatmulApi::pipeline};
  alignas(16) const std::array<char, 16> memory{};
  const auto outcome = [&](const PipelineOperands& operands) {
    return error_from([&] { prepare_pipeline(matmul, Target("sm_80"), operands); });
  };
  const char* const data = memory.data();
  CHECK(outcome({{9, 9, 8}, data, data}) == "no error");
  check_mentions(outcome({{9, 0, 8}, data, data}), {"size is 9,0,8"});
  check_mentions(outcome({{9, 9, 8}, data, nullptr}), {"b is null"});
  check_mentions(outcome({{9, 9, 8}, data, data, 7}), {"lda is 7", "from 8"});
  check_mentions(outcome({{9, 9, 9}, data, data}), {"not aligned to 16 B", "alignment to 2"});
  check_mentions(outcome({{9, 9, 8}, data + 2, data}), {"a at 0x"});
  check_mentions(outcome({{9, 9, 8}, data, data, 0, 0, 2, -8}), {"a_batch_stride is -8"});
}

TEST_CASE("the algorithm names what was chosen") {
  constexpr MatmulSize size{32, 32, 32};
  CHECK(algorithm({.size = size, .precision = f16}) == "mma.m16n8k16");
  CHECK(algorithm({.size = size, .precision = f16, .block_dim = 96}) == "mma.m16n8k16");
  CHECK(algorithm({.size = size, .precision = f16}, "sm_75") == "mma.m16n8k8");
  CHECK(algorithm({.size = size, .precision = f64}) == "mma.m16n8k8");
  CHECK(algorithm({.size = size, .precision = f64}, "sm_80") == "mma.m8n8k4");
  CHECK(algorithm({.size = size, .precision = f16, .block_dim = 33}).starts_with("fma."));
  CHECK(algorithm({.size = size, .precision = bf16}, "sm_75").starts_with("fma."));
  CHECK(algorithm({.size = size}).starts_with("fma."));
  check_mentions(algorithm({.size = {4, 1, 512}}), {".split"});
}

TEST_CASE("a tile and a block are chosen for few wavefronts and busy schedulers") {
  const auto padded = [](MatmulSize size) {
    return Matmul{.size = size, .leading_dimension = suggested, .alignment = 16};
  };
  Matmul pairs = padded({36, 36, 36});
  pairs.block_dim = 64;
  CHECK(algorithm(pairs) == "fma.5x5");  // 8 x 8 of them, where 4x6 would give 9 x 6.
  CHECK(algorithm(padded({48, 88, 24})) == "fma.11x6");  // 8 x 8, with no collision in C.
  CHECK(traits(padded({72, 80, 64}), Target("sm_90")).block_dim.x == 128);  // Not five warps.
}

TEST_CASE("traits follow the arrangement and the leading dimensions") {
  const Matmul matmul{
      .size = {3, 5, 7}, .precision = {f16, f16, f32}, .leading_dimension = {8, 9, 4}};
  const MatmulTraits shape = traits(matmul, Target("sm_90"));
  CHECK((shape.size == PerOperand<std::int64_t>{24, 45, 20}));
  CHECK(shape.shared_memory_size == 48 + 96 + 80);
  const Traits named = describe(matmul, Target("sm_90")).traits;
  CHECK(named.integers("a_strides") == Traits::Integers{8, 1});
  CHECK(named.integers("c_strides") == Traits::Integers{1, 4});
  CHECK(named.integers("b_dim") == Traits::Integers{7, 5});
}

TEST_CASE("suggested leading dimensions are padded only while they fit") {
  const auto suggestion = [](std::int64_t side) {
    return traits({.size = {side, side, side}, .precision = f16, .leading_dimension = suggested},
                  Target("sm_90"))
        .leading_dimension.a;
  };
  CHECK(suggestion(64) == 72);
  CHECK(suggestion(196) == 196);
}

}  // namespace
}  // namespace inlay::test
