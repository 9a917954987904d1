// What a family's planner returns: every choice made, and no text of any size built yet.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "inlay/device_code.hpp"
#include "inlay/types.hpp"
#include "kernels/core/callers.hpp"

namespace inlay::codegen {

struct Parameter {
  std::string type;  ///< A pointer, or a 32 or 64-bit scalar.
  std::string name;
  std::string constant{};  ///< If set, the entry lacks this parameter and passes this instead.
};

/// One translation unit, which compiles to one module.
struct Unit {
  std::string source;
  std::vector<std::string> options;
  bool uses_nvshmem = false;  ///< Includes the headers of NVSHMEM and of the toolkit.
};

/// An `extern "C"` function that forwards its parameters to the template `function<Plan>`.
struct Entry {
  std::string role;
  std::string function;
  std::vector<Parameter> parameters;
  std::string result = "void";
  std::string more_template_arguments{};  ///< Follow `Plan`: ", 2".
};

/// Constant data in global memory. Device code reads it through `Plan::name()`.
struct Table {
  std::string name;
  std::string element_type;
  /// The elements, separated by commas. Called only when source is needed.
  std::function<std::string()> elements;
  bool is_operands = false;  ///< Few values, at places that are known when the code is compiled.
};

struct Blueprint {
  std::string algorithm;
  Traits traits;
  std::string header;  ///< "kernels/fft/entries.cuh"
  /// The namespace inside inlay::kernels that has the entries' templates.
  std::string family;
  /// The lines of `struct Plan`: "using Real = float;", "static constexpr Config config{...};".
  std::vector<std::string> members;
  std::vector<Table> tables{};
  /// The first gets the request's symbol, each other one that symbol plus "_" and its role.
  std::vector<Entry> entries;
  /// Uses instructions that need the target's suffix, as wgmma needs sm_90a.
  bool architecture_specific = false;
  /// Further modules that the entries call. Many requests share one, so each is cached by itself.
  std::vector<Unit> shared_units{};
};

/// A Table's elements: each value rounded once to f32 or f64, and written exactly.
std::string real_literals(const std::vector<long double>& values, Precision precision);
std::string word_literals(const std::vector<std::uint32_t>& words);

/// The type in kernels/core that stores one number.
std::string device_type(Precision precision, DataType type = DataType::real);

/// Refuses execution cluster.
void require_one_block(Scope execution);

/// The block has been checked.
kernels::Callers callers_of(Scope scope, const Dim3& block);

inline Traits::Integers to_integers(const Dim3& value) {
  return {value.x, value.y, value.z};
}

}  // namespace inlay::codegen
