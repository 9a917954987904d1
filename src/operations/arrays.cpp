#include "inlay/arrays.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "codegen/core/codec.hpp"
#include "codegen/standard/recipe.hpp"
#include "kernels/core/integer.hpp"
#include "kernels/standard/array_arguments.hpp"
#include "src/gpu/context.hpp"

namespace inlay {

using standard::Pass;

/// A recipe with its kernels, which stay loaded: a graph may have captured them.
class RecipeKernels {
 public:
  RecipeKernels(standard::Recipe made, const Target& target)
      : recipe(std::move(made)), target_(target) {}

  const Kernel& of(const Pass& pass) {
    {
      const std::scoped_lock lock(mutex_);
      if (const auto found = linked_.find(&pass); found != linked_.end()) return found->second;
    }
    Kernel kernel = compile_kernel(pass.source, pass.functions, {.target = target_});
    const std::scoped_lock lock(mutex_);
    return linked_.try_emplace(&pass, std::move(kernel)).first->second;
  }

  const standard::Recipe recipe;

 private:
  Target target_;
  std::mutex mutex_;
  std::map<const Pass*, Kernel> linked_;
};

namespace {

using codegen::spell;
using standard::ArrayArguments;
using Shape = std::vector<std::int64_t>;

constexpr std::int64_t longest_side = 1 << 24;  // Far beyond every function's own limit.
constexpr std::int64_t most_problems = std::int64_t{1} << 40;
// Four for each of an H100's multiprocessors.
constexpr std::int64_t most_blocks_in_workspace = 528;

const standard::ArrayFunction& function_named(const std::string& name) {
  static const auto all = [] {
    auto list = standard::matrix_functions();
    std::ranges::copy(standard::signal_functions(), std::back_inserter(list));
    return list;
  }();
  std::vector<std::string> names;
  for (const auto& each : all) {
    if (each.name == name) return each;
    names.emplace_back(each.name);
  }
  refuse("function {} is unknown; did you mean {}? Known: {}", quote(name), nearest(name, names),
         join(names));
}

RecipeKernels& kernels_for(const standard::ArrayFunction& function, const standard::Task& task) {
  static std::mutex mutex;
  static std::map<std::string, RecipeKernels> known;
  const ArrayForm& first = task.inputs[0];
  std::string key = formatted("{} {} {} {} {}", task.name, join(task.options), task.target.name(),
                              spell(first.precision), spell(first.data_type));
  for (const ArrayForm& each : task.inputs) key += ";" + join(each.shape);
  {
    const std::scoped_lock lock(mutex);
    if (const auto found = known.find(key); found != known.end()) return found->second;
  }
  standard::Recipe recipe = function.recipe(task);
  const std::scoped_lock lock(mutex);
  return known.try_emplace(key, std::move(recipe), task.target).first->second;
}

/// An input's axes, with strides in bytes.
struct Split {
  Shape batch;
  Shape batch_strides;
  Shape own_strides;
};

Shape dense_strides(const Shape& shape, std::int64_t unit) {
  Shape strides(shape.size());
  for (auto axis = std::ssize(shape) - 1; axis >= 0; unit = saturating_product(unit, shape[axis--]))
    strides[axis] = unit;
  return strides;
}

Split split_axes(const ArrayForm& form, int rank) {
  const std::int64_t bytes = size_of(form.precision, form.data_type);
  Shape strides = dense_strides(form.shape, bytes);
  for (std::size_t i = 0; i < form.strides.size(); ++i)
    strides[i] = static_cast<std::int64_t>(static_cast<std::uint64_t>(form.strides[i]) * bytes);
  return {{form.shape.begin(), form.shape.end() - rank},
          {strides.begin(), strides.end() - rank},
          {strides.end() - rank, strides.end()}};
}

void check_input(const ArrayForm& form, const ArrayForm& first, int rank, bool is_pivots) {
  require(std::ssize(form.shape) >= rank, "it has {} axes; it needs at least {}", form.shape.size(),
          rank);
  require(form.strides.empty() || form.strides.size() == form.shape.size(),
          "it has {} axes and {} strides", form.shape.size(), form.strides.size());
  const std::string type = spell(form.data_type) + " " + spell(form.precision);
  require(is_pivots ? form.precision == Precision::int32 && form.data_type == DataType::real
                    : form.precision == Precision::f32 || form.precision == Precision::f64,
          "its type is {}; it must be {}", type,
          is_pivots ? "int32" : "f32 or f64, real or complex");
  require(is_pivots || (form.precision == first.precision && form.data_type == first.data_type),
          "its type is {}, unlike that of input 1", type);
  for (auto axis = std::ssize(form.shape) - 1; axis >= 0; --axis) {
    const bool is_own = axis >= std::ssize(form.shape) - rank;
    require(form.shape[axis] >= (is_own ? 1 : 0) && (!is_own || form.shape[axis] <= longest_side),
            "its shape is ({}); only a batch may be empty, and no other side may exceed {}",
            join(form.shape), longest_side);
  }
}

Shape broadcast(const std::vector<Split>& inputs) {
  Shape batch;
  for (const Split& each : inputs) {
    if (each.batch.size() > batch.size())
      batch.insert(batch.begin(), each.batch.size() - batch.size(), 1);
    auto whole = batch.rbegin();
    for (auto own = each.batch.rbegin(); own != each.batch.rend(); ++own, ++whole) {
      require(*own == 1 || *whole == 1 || *own == *whole,
              "the batches ({}) and ({}) do not broadcast", join(inputs[0].batch),
              join(each.batch));
      if (*own != 1) *whole = *own;
    }
  }
  return batch;
}

/// All but the addresses. Neighbouring axes become one where every input's strides allow.
ArrayArguments arguments_for(const std::vector<Split>& inputs) {
  const Shape batch = broadcast(inputs);
  ArrayArguments given{.count = 1};
  for (const std::int64_t extent : batch) given.count = saturating_product(given.count, extent);
  require(given.count <= most_problems, "the batch ({}) has more than {} problems", join(batch),
          most_problems);
  for (std::size_t back = 1; back <= batch.size() && given.count > 0; ++back) {
    const std::int64_t extent = batch[batch.size() - back];
    if (extent == 1) continue;
    const auto stride = [&](std::size_t input) {
      const Split& own = inputs[input];
      return back > own.batch.size() || own.batch[own.batch.size() - back] == 1
                 ? 0
                 : own.batch_strides[own.batch.size() - back];
    };
    const int last = given.axes - 1;
    bool joins = last >= 0;
    for (std::size_t i = 0; joins && i < inputs.size(); ++i)
      joins = stride(i) == given.inputs[i].batch_strides[last] * given.extents[last];
    if (joins) {
      given.extents[last] *= extent;
      continue;
    }
    require(given.axes < standard::most_batch_axes,
            "the batch ({}) has more than {} axes with strides of their own", join(batch),
            standard::most_batch_axes);
    for (std::size_t i = 0; i < inputs.size(); ++i)
      given.inputs[i].batch_strides[given.axes] = stride(i);
    given.extents[given.axes++] = extent;
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    given.inputs[i].row_stride = inputs[i].own_strides.front();
    given.inputs[i].column_stride = inputs[i].own_strides.back();
  }
  return given;
}

std::int64_t blocks_for(const Pass& pass, std::int64_t count) {
  const std::int64_t blocks = kernels::ceil_div(count, pass.problems) * pass.cluster;
  return pass.block_bytes > 0 ? std::min(blocks, most_blocks_in_workspace) : blocks;
}

}  // namespace

struct ArrayCall::State {
  std::string name;
  RecipeKernels* kernels = nullptr;
  std::vector<int> alignments;  ///< Of the inputs, then of the results.
  ArrayArguments main{};
  ArrayArguments preparation{};
  std::vector<ArrayForm> results;

  void plan(const standard::ArrayFunction& function, standard::Task task,
            const std::vector<ArrayForm>& inputs) {
    require(inputs.size() == function.ranks.size(), "it takes {} input(s), not {}",
            function.ranks.size(), inputs.size());
    std::vector<Split> splits;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const ArrayForm& form = inputs[i];
      const int rank = function.ranks[i];
      in_context(formatted("input {}", i + 1),
                 [&] { check_input(form, inputs[0], rank, i == function.pivots); });
      splits.push_back(split_axes(form, rank));
      task.inputs.push_back(
          {form.precision, form.data_type, {form.shape.end() - rank, form.shape.end()}});
      alignments.push_back(size_of(form.precision, form.data_type));
    }
    const Shape batch = broadcast(splits);
    kernels = &kernels_for(function, task);
    const standard::Recipe& recipe = kernels->recipe;
    if (recipe.preparation) {
      preparation = arguments_for({splits.back()});
      splits.back().batch_strides = dense_strides(splits.back().batch, recipe.prepared_bytes);
    }
    main = arguments_for(splits);
    results = recipe.results;
    results.push_back({.precision = Precision::int32});
    for (ArrayForm& each : results) {
      each.shape.insert(each.shape.begin(), batch.begin(), batch.end());
      alignments.push_back(size_of(each.precision, each.data_type));
    }
    const std::int64_t bytes = recipe.preparation
                                   ? preparation.count * recipe.prepared_bytes
                                   : blocks_for(recipe.main, main.count) * recipe.main.block_bytes;
    results.push_back({.precision = Precision::uint8, .shape = {bytes}});
    alignments.push_back(16);
  }

  void launch(const Pass& pass, const ArrayArguments& given, Stream stream,
              std::optional<int> device) const {
    const Kernel& kernel = kernels->of(pass);
    Launch shape{.grid = {blocks_for(pass, given.count)},
                 .block = pass.block,
                 .shared_bytes = pass.shared_bytes,
                 .stream = stream,
                 .cluster = {pass.cluster},
                 .device = device};
    // Blocks that take problems in turn would else end in a wave that fills part of the GPU.
    if (pass.block_bytes > 0)
      shape.grid.x = std::clamp<std::int64_t>(kernel.resident_blocks(shape), 1, shape.grid.x);
    kernel(shape, given);
  }

  [[nodiscard]] ArrayArguments with_addresses(std::span<const void* const> in,
                                              std::span<void* const> out) const {
    const std::size_t count = results.size();
    require(out.size() == count && in.size() == alignments.size() - count,
            "{} takes {} input(s) and {} results, not {} and {}", name, alignments.size() - count,
            count, in.size(), out.size());
    for (std::size_t i = 0; i < alignments.size() && main.count > 0; ++i) {
      const bool is_input = i < in.size();
      if (!is_input && std::ranges::count(results[i - in.size()].shape, 0) > 0) continue;
      const auto address = reinterpret_cast<std::uintptr_t>(is_input ? in[i] : out[i - in.size()]);
      require(address != 0 && address % alignments[i] == 0,
              "{}: {} {} is null, or not aligned to {} B", name, is_input ? "input" : "result",
              1 + (is_input ? i : i - in.size()), alignments[i]);
    }
    ArrayArguments given = main;
    for (std::size_t i = 0; i < in.size(); ++i)
      given.inputs[i].data = static_cast<const char*>(in[i]);
    for (std::size_t i = 0; i + 2 < count; ++i) given.results[i] = static_cast<char*>(out[i]);
    given.info = static_cast<int*>(out[count - 2]);
    given.workspace = static_cast<char*>(out.back());
    return given;
  }

  void enqueue(ArrayArguments given, Stream stream, std::optional<int> device) const {
    if (given.count == 0) return;
    const standard::Recipe& recipe = kernels->recipe;
    if (recipe.preparation) {
      const std::size_t last = alignments.size() - results.size() - 1;
      ArrayArguments first = preparation;
      first.inputs[0].data = std::exchange(given.inputs[last].data, given.workspace);
      first.workspace = given.workspace;
      launch(*recipe.preparation, first, stream, device);
    }
    launch(recipe.main, given, stream, device);
  }
};

ArrayCall::ArrayCall(std::string_view function, const std::vector<ArrayForm>& inputs,
                     const Target& target) {
  standard::Task task{.target = target};
  for (const std::string_view word : split(function, " ")) {
    if (!word.empty()) (task.name.empty() ? task.name : task.options.emplace_back()) = word;
  }
  const standard::ArrayFunction& found = function_named(task.name);
  auto state = std::make_shared<State>();
  state->name = found.name;
  in_context(state->name, [&] { state->plan(found, task, inputs); });
  state_ = std::move(state);
}

const std::vector<ArrayForm>& ArrayCall::results() const {
  return state_->results;
}

void ArrayCall::run(std::span<const void* const> inputs, std::span<void* const> results,
                    Stream stream, std::optional<int> device) const {
  state_->enqueue(state_->with_addresses(inputs, results), stream, device);
}

bool ArrayCall::run_and_check(std::span<const void* const> inputs, std::span<void* const> results,
                              Stream stream, std::optional<int> device) const {
  ArrayArguments given = state_->with_addresses(inputs, results);
  const auto context = gpu::Context::of(device);
  const std::shared_ptr<int> flag = context.borrow_flag();
  given.has_failed = flag.get();
  state_->enqueue(given, stream, device);
  context.call(cu::stream_synchronize, stream);
  return *flag != 0;
}

std::string ArrayCall::failure(int info) const {
  std::string text = state_->kernels->recipe.failure;
  if (const std::size_t place = text.find("{}"); place != std::string::npos)
    text.replace(place, 2, std::to_string(info));
  return text;
}

}  // namespace inlay
