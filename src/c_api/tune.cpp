#include "inlay/tune.h"

#include "inlay/tune.hpp"
#include "src/c_api/guard.hpp"
#include "src/c_api/handles.hpp"

namespace {

using namespace inlay;

TuneOptions options_from(const inlay_tune_options& given) {
  TuneOptions options;
  if (given.work != nullptr) options.work = parse_tune_work(given.work);
  if (given.arch != nullptr) options.target = Target(given.arch);
  if (given.most_candidates != 0) options.most_candidates = given.most_candidates;
  if (given.measure != nullptr) {
    options.measure = [given](const Descriptor& candidate, const DeviceCode& code) {
      double seconds = 0;
      const char* const error =
          given.measure(given.user, to_json(candidate).c_str(), c_api::wrap(code).get(), &seconds);
      if (error != nullptr) fail(ErrorKind::failure, "{}", error);
      return seconds;
    };
  }
  if (given.progress != nullptr) {
    options.progress = [given](const TuneTrial& trial, std::size_t done, std::size_t total) {
      if (given.progress(given.user, to_json(trial).c_str(), done, total) != 0) {
        fail(ErrorKind::failure, "tune: stopped after {} of {} candidates", done, total);
      }
    };
  }
  return options;
}

}  // namespace

inlay_status inlay_tune(const inlay_descriptor* descriptor, const inlay_tune_options* options,
                        const char** json) {
  return c_api::produce(json, [&] {
    thread_local std::string text;
    text = to_json(tune(c_api::non_null(descriptor, "descriptor")->descriptor,
                        options != nullptr ? options_from(*options) : TuneOptions{}));
    return text.c_str();
  });
}
