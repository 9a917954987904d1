// What a kernel on arrays is told. Freestanding: the host includes this too.
#pragma once

namespace inlay::standard {

inline constexpr int most_batch_axes = 12;
inline constexpr int most_array_inputs = 4;
inline constexpr int most_array_results = 6;

struct ArrayInput {
  const char* data;
  // All strides are in bytes.
  long long batch_strides[most_batch_axes];
  long long row_stride;
  long long column_stride;
};

struct ArrayArguments {
  long long count;                     ///< Of the problems.
  long long extents[most_batch_axes];  ///< From the fastest axis on.
  int axes;
  ArrayInput inputs[most_array_inputs];
  char* results[most_array_results];  ///< The function's own.
  int* info;
  int* has_failed;  ///< Null, or a flag that any failure sets.
  char* workspace;
};

}  // namespace inlay::standard
