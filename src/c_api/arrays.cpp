#include "inlay/arrays.h"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "inlay/arrays.hpp"
#include "src/c_api/guard.hpp"
#include "src/c_api/handles.hpp"

struct inlay_array_call {
  inlay::ArrayCall call;
  size_t inputs;
  std::vector<inlay_array_form> results{};
};

namespace {

using namespace inlay;
using namespace inlay::c_api;

struct NamedType {
  const char* name;
  Precision precision;
  DataType data_type = DataType::real;
};

constexpr std::array<NamedType, 6> types{{{"float32", Precision::f32},
                                          {"float64", Precision::f64},
                                          {"complex64", Precision::f32, DataType::complex},
                                          {"complex128", Precision::f64, DataType::complex},
                                          {"int32", Precision::int32},
                                          {"uint8", Precision::uint8}}};

ArrayForm form_from(const inlay_array_form& given) {
  const std::string_view name = non_null(given.type, "type");
  const auto* const type = std::ranges::find(types, name, &NamedType::name);
  require(type != types.end(),
          "the type is {}; it must be float32, float64, complex64 or complex128", quote(name));
  ArrayForm form{type->precision, type->data_type};
  if (given.rank > 0) form.shape.assign(non_null(given.shape, "shape"), given.shape + given.rank);
  if (given.strides != nullptr) form.strides.assign(given.strides, given.strides + given.rank);
  return form;
}

/// Those of the inputs, and those of the results.
auto split_addresses(const inlay_array_call* call, void* const* addresses) {
  const size_t inputs = non_null(call, "call")->inputs;
  const std::span all(non_null(addresses, "addresses"), inputs + call->results.size());
  return std::pair(all.first(inputs), all.subspan(inputs));
}

}  // namespace

inlay_status inlay_array_call_create(const char* function, const inlay_array_form* inputs,
                                     size_t count, const char* arch, inlay_array_call** out) {
  return produce(out, [&] {
    std::vector<ArrayForm> forms(count);
    for (size_t i = 0; i < count; ++i) forms[i] = form_from(non_null(inputs, "inputs")[i]);
    inlay_array_call made{{non_null(function, "function"), forms, target_from(arch)}, count};
    for (const ArrayForm& each : made.call.results()) {
      const auto* const type = std::ranges::find_if(types, [&](const NamedType& row) {
        return row.precision == each.precision && row.data_type == each.data_type;
      });
      made.results.push_back({type->name, each.shape.size(), each.shape.data(), nullptr});
    }
    return new inlay_array_call(std::move(made));
  });
}

inlay_status inlay_array_call_results(const inlay_array_call* call,
                                      const inlay_array_form** results, size_t* count) {
  return guarded([&] {
    *non_null(results, "results") = non_null(call, "call")->results.data();
    *non_null(count, "count") = call->results.size();
  });
}

inlay_status inlay_array_call_run(const inlay_array_call* call, void* const* addresses,
                                  void* stream, int device) {
  return guarded([&] {
    const auto [inputs, results] = split_addresses(call, addresses);
    call->call.run(inputs, results, stream, device_from(device));
  });
}

inlay_status inlay_array_call_run_and_check(const inlay_array_call* call, void* const* addresses,
                                            void* stream, int device, int* has_failed) {
  return guarded([&] {
    const auto [inputs, results] = split_addresses(call, addresses);
    int& out = *non_null(has_failed, "has_failed");
    out = call->call.run_and_check(inputs, results, stream, device_from(device)) ? 1 : 0;
  });
}

inlay_status inlay_array_call_failure(const inlay_array_call* call, int info, const char** text) {
  return guarded([&] {
    thread_local std::string kept;
    kept = non_null(call, "call")->call.failure(info);
    *non_null(text, "text") = kept.c_str();
  });
}

void inlay_array_call_destroy(inlay_array_call* call) {
  delete call;
}
