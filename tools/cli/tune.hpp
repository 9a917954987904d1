#pragma once

#include "tools/cli/commands.hpp"

namespace inlay::cli {

/// Progress goes to standard error, and the winner to standard output.
int tune_one(const Descriptor& descriptor, const Options& options);

}  // namespace inlay::cli
