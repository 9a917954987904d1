// The settings worth timing. A field that can be tuned has a trait of the same name, which tells
// what the planner makes of it.
#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "inlay/compile.hpp"
#include "inlay/matmul.hpp"
#include "inlay/tune.hpp"

namespace inlay {
namespace {

/// Where a field's other values come from.
enum class Choices {
  scaled,    ///< The planner's, times and over small powers of two.
  nearby,    ///< The planner's, plus and minus a little.
  listed,    ///< The trait valid_FIELD.
  unpadded,  ///< Dense, in place of `suggested`.
};

struct Knob {
  const char* field;
  Choices choices;
  double weight = 1;  ///< On the distance of one step.
  const char* trait = field;
};

/// Empty if the planner refuses the descriptor.
std::optional<Traits> traits_of(const Descriptor& descriptor, const Target& target) {
  try {
    return describe(descriptor, target).traits;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::bad_request) throw;
    return {};
  }
}

/// Each knob is turned after those before it, from what the planner then suggests.
std::vector<Knob> knobs_of(const Descriptor& descriptor, const Target& target) {
  const Traits traits = describe(descriptor, target).traits;
  const std::string& name = descriptor.operation();
  const auto scope = descriptor.values().find("execution");
  const bool is_block = scope == descriptor.values().end() || scope->second == "block";
  if (!is_block && scope->second == "thread") return {};
  std::vector<Knob> knobs;
  if (name == "fft") {
    const auto block = descriptor.values().find("block_dim");
    if (block != descriptor.values().end() && block->second != "suggested") return {};
    const bool is_tile = traits.integers("shape").size() > 1;
    if (!is_tile) knobs = {{"elements_per_thread", Choices::listed, 0.7}};
    knobs.push_back({"ffts_per_block", Choices::scaled});
    if (is_tile) knobs.push_back({"block_dim", Choices::scaled});
  } else if (name == "matmul") {
    // A pipeline's own block may have a warp more than the field names.
    if (is_block) knobs = {{"block_dim", Choices::scaled, 1, "suggested_block_dim"}};
    if (to_matmul(descriptor).execute_api == MatmulApi::pipeline) {
      knobs.push_back({"pipeline_depth", Choices::nearby});
    }
    knobs.push_back({"leading_dimension", Choices::unpadded, 2.1});
  } else if (name == "solver") {
    knobs = {{"batches_per_block", Choices::scaled}};
    if (is_block) knobs.push_back({"block_dim", Choices::scaled});
    knobs.push_back({"leading_dimensions", Choices::unpadded, 1.1});
  }
  std::erase_if(knobs, [&](const Knob& knob) {
    const auto given = descriptor.values().find(knob.field);
    // Unset, these mean dense operands and one batch, on which the caller's kernel relies.
    if (given == descriptor.values().end()) {
      return knob.choices == Choices::unpadded ||
             std::string_view(knob.field) == "batches_per_block";
    }
    if (given->second != "suggested") return true;
    // Some layouts take `suggested`, and no numbers.
    return knob.choices == Choices::unpadded &&
           !traits_of(
               Descriptor(descriptor).set(knob.field, join(traits.integers(knob.trait), ",")),
               target);
  });
  return knobs;
}

Descriptor without(const Descriptor& descriptor, std::string_view unwanted) {
  Descriptor rest(descriptor.operation());
  for (const auto& [field, value] : descriptor.values()) {
    if (field != unwanted) rest.set(field, value);
  }
  return rest;
}

class Search {
 public:
  Search(const Descriptor& descriptor, const Target& target)
      : target_(target), knobs_(knobs_of(descriptor, target)) {
    require(!knobs_.empty(),
            "{}: there is nothing to tune. Settings of matmul, fft and solver can be, at block or "
            "warp scope, where the descriptor leaves them suggested",
            descriptor.operation());
    Descriptor open = descriptor;
    for (const Knob& knob : knobs_) open.set(knob.field, "suggested");
    visit(open, 0, 0);
    require(!found_.empty(), "{}: there is nothing to tune, since no other settings are valid",
            descriptor.operation());
  }

  [[nodiscard]] std::vector<TuneCandidate> candidates() const {
    std::vector<TuneCandidate> list;
    std::set<std::string> seen;
    for (const auto& [distance, descriptor] : found_) {
      if (!seen.insert(descriptor.canonical()).second) continue;
      TuneCandidate& candidate = list.emplace_back(TuneCandidate{descriptor, {}});
      for (const Knob& knob : knobs_) {
        candidate.fields[knob.field] = descriptor.values().at(knob.field);
      }
    }
    return list;
  }

 private:
  void visit(const Descriptor& descriptor, std::size_t index, double distance) {
    const std::optional<Traits> traits = traits_of(descriptor, target_);
    if (!traits) return;
    if (index == knobs_.size()) {
      found_.emplace(distance, descriptor);
      return;
    }
    const Knob& knob = knobs_[index];
    const auto turn = [&](const Traits::Integers& value, double steps) {
      if (value[0] < 1 && steps > 0) return;
      visit(Descriptor(descriptor).set(knob.field, join(value, ",")), index + 1,
            distance + steps * knob.weight);
    };
    const Traits::Integers own = traits->integers(knob.trait);
    turn(own, 0);
    if (knob.choices == Choices::unpadded) {
      return turn(describe(without(descriptor, knob.field), target_).traits.integers(knob.field),
                  1);
    }
    if (knob.choices == Choices::listed) {
      for (const std::int64_t value : traits->integers(std::string("valid_") + knob.field)) {
        const double steps =
            std::abs(std::log2(static_cast<double>(value) / static_cast<double>(own[0])));
        // One thread for a whole transform exchanges nothing, so it is worth a try however far.
        turn({value}, value == traits->integers("shape")[0] ? steps / 8 : steps);
      }
      return;
    }
    // Where each block is one warp, none waits for another at a barrier.
    if (std::string_view(knob.field) == "ffts_per_block")
      turn({32 / traits->integers("block_dim")[0] * traits->integer("implicit_type_batching")},
           0.9);
    const bool scales = knob.choices == Choices::scaled;
    for (int step = 1; step <= 3; ++step) {
      Traits::Integers other = own;
      other[0] = scales ? own[0] << step : own[0] + step;
      turn(other, step);
      other[0] = scales ? own[0] >> step : own[0] - step;
      turn(other, step);
    }
  }

  Target target_;
  std::vector<Knob> knobs_;
  std::multimap<double, Descriptor> found_;  ///< By their distance from the planner's own.
};

}  // namespace

std::vector<TuneCandidate> tune_candidates(const Descriptor& descriptor, const Target& target) {
  return Search(descriptor, target).candidates();
}

}  // namespace inlay
