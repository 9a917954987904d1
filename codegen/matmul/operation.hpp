#pragma once

#include "codegen/core/operation.hpp"
#include "inlay/matmul.hpp"

namespace inlay::codegen::matmul {

Operation operation();

}  // namespace inlay::codegen::matmul
