// What the C API's descriptors and codes are.
#pragma once

#include <memory>
#include <string>

#include "inlay/descriptor.hpp"
#include "inlay/device_code.hpp"

struct inlay_descriptor {
  inlay::Descriptor descriptor;
};

struct inlay_code {
  inlay::DeviceCode code;
  std::string manifest;
  std::string declarations;
  std::string header;
};

namespace inlay::c_api {

std::unique_ptr<inlay_code> wrap(DeviceCode code);

}  // namespace inlay::c_api
