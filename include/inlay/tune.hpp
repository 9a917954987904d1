// Finds a descriptor's fastest settings by timing them. docs/tuning.md has the rules.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/descriptor.hpp"
#include "inlay/device_code.hpp"
#include "inlay/target.hpp"

namespace inlay {

/// What the standard kernel does between its load and its store: one call, or many.
enum class TuneWork { streaming, on_chip };

INLAY_API TuneWork parse_tune_work(std::string_view text);

struct TuneCandidate {
  Descriptor descriptor;      ///< The request, with `fields` set.
  Descriptor::Values fields;  ///< Those that the search chose.
};

struct TuneTrial : TuneCandidate {
  std::string algorithm;
  double seconds = 0;  ///< For one product, transform or batch; or what `measure` returned.
  std::string error;   ///< Why there is no time: a wrong result, or a kernel that cannot run.
};

struct TuneOptions {
  TuneWork work = TuneWork::streaming;
  int most_candidates = 24;
  /// Times the caller's own kernel in place of the standard one, and returns seconds for a fixed
  /// amount of work. To reject a candidate, for a wrong result too, it throws a std::exception.
  std::function<double(const Descriptor&, const DeviceCode&)> measure{};
  /// For `measure`. Unset: the current GPU.
  std::optional<Target> target{};
  /// Called after each trial. An exception from it ends the search.
  std::function<void(const TuneTrial&, std::size_t done, std::size_t total)> progress{};
};

struct TuneResult {
  std::vector<TuneTrial> trials;  ///< The first has the planner's own settings.
  std::size_t best = 0;

  [[nodiscard]] const TuneTrial& winner() const { return trials.at(best); }
};

/// The planner's own settings, then the others from the nearest on. A field that `descriptor` gives
/// a value stays as it is. Needs no GPU.
INLAY_API std::vector<TuneCandidate> tune_candidates(const Descriptor& descriptor,
                                                     const Target& target);

/// Checks and times the candidates. Stores nothing: later requests plan as they did before.
/// The callbacks run on the calling thread. Throws if no candidate works.
INLAY_API TuneResult tune(const Descriptor& descriptor, const TuneOptions& options = {});

INLAY_API std::string to_json(const TuneTrial& trial);
/// What `inlay tune --json` prints.
INLAY_API std::string to_json(const TuneResult& result);

}  // namespace inlay
