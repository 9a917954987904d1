// The choice of engine, threads and register tile.
#pragma once

#include <optional>
#include <string>

#include "codegen/matmul/problem.hpp"

namespace inlay::codegen::matmul {

bool is_matrix_vector(const Problem& problem);

/// The tensor cores, if the target has them for these types and the callers are whole warps.
Engine choose_engine(const Problem& problem, int threads, const Target& target);

int suggested_threads(const Problem& problem, const Target& target);

/// Sets the config's tiling and operands to the cheapest for its callers. Returns the cycles
/// that the model gives it; none only if the result has to stay in registers and cannot. With
/// `given`, that tile is the only choice.
std::optional<double> choose_tiling(Config& config, const Problem& problem, Engine engine,
                                    const std::optional<Tiling>& given = {});

std::string algorithm_name(const Config& config, const Problem& problem, const Target& target);

}  // namespace inlay::codegen::matmul
