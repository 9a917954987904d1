// Source for moving operands between dense arrays in global memory and padded ones in shared
// memory.
#pragma once

#include <cstdint>
#include <string>

#include "inlay/tune.hpp"
#include "inlay/types.hpp"

namespace inlay::tuning {

/// One operand of each of a block's items. All sizes are bytes.
struct Staged {
  std::int64_t lines = 1;
  std::int64_t line = 0;
  std::int64_t pitch = line;
  std::int64_t item_pitch = lines * pitch;
  std::int64_t offset = 0;  ///< In `shared`; a multiple of 16.
};

/// Ends with the kernel's opening brace and its declaration of `shared`.
std::string kernel_head(const Dim3& block, const std::string& parameters);

/// `body` once, or on chip `calls` times.
std::string repeated(const std::string& body, TuneWork work);

/// Statements for the whole block, with no barrier.
std::string load_statement(const std::string& array, const Staged& operand, std::int64_t items);
std::string store_statement(const std::string& array, const Staged& operand, std::int64_t items);

}  // namespace inlay::tuning
