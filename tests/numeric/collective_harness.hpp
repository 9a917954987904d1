#pragma once

#include <functional>

#include "inlay/algorithm.hpp"
#include "src/reference/numbers.hpp"

namespace inlay::test {

/// One call of a collective, with operands inside a guarded memory of each rank.
struct Exercise {
  static constexpr std::int64_t memory_bytes = 512 << 10;

  std::string collective;
  Precision type = Precision::f32;
  std::optional<Reduction> reduce{};
  std::int64_t count = 0;
  bool is_in_place = false;
  int shift = 0;  ///< Elements by which the operands miss an aligned address.
  int root = 0;

  /// Fills `memory` of each of these PEs, and has `run` make the calls and wait for them. Checks
  /// the outputs, that all ranks have the same bits, and that nothing else has changed.
  void check(const std::vector<symmetric::Pe>& pes, const std::vector<char*>& memory,
             const std::function<void(std::vector<collective::Request>&)>& run) const;
};

inline std::vector<char*> allocate_on(const std::vector<symmetric::Pe>& pes, std::int64_t bytes) {
  std::vector<char*> memory;
  memory.reserve(pes.size());
  for (const symmetric::Pe& pe : pes) memory.push_back(static_cast<char*>(pe.allocate(bytes)));
  return memory;
}

}  // namespace inlay::test
