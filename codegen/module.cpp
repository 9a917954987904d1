#include "codegen/module.hpp"

#include <algorithm>
#include <set>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "codegen/core/embedded_headers.hpp"
#include "codegen/registry.hpp"
#include "inlay/compile.hpp"

namespace inlay::codegen {
namespace {

std::string signature(const Function& function) {
  std::vector<std::string> parameters;
  parameters.reserve(function.parameters.size());
  for (const auto& each : function.parameters) parameters.push_back(each.type + " " + each.name);
  return formatted("{} {}({})", function.result, function.symbol, join(parameters));
}

Function function_of(const Entry& entry, const std::string& symbol) {
  Function function{.role = entry.role, .symbol = symbol, .result = entry.result};
  for (const auto& each : entry.parameters) {
    if (each.constant.empty()) function.parameters.push_back({each.type, each.name});
  }
  function.prototype = formatted("extern \"C\" __device__ {};", signature(function));
  return function;
}

std::string choose_symbol(const Descriptor& descriptor, const Target& target,
                          const Blueprint& blueprint) {
  const auto given = descriptor.values().find("symbol");
  if (given != descriptor.values().end()) return given->second;
  const std::string identity = join({INLAY_VERSION, descriptor.canonical(), target.name(),
                                     embedded_headers_digest(), join(blueprint.members, "\n")},
                                    "\n");
  return formatted("inlay_{}_{:.16}", descriptor.operation(), digest(identity));
}

/// The tables, and the struct that is every entry's template argument. Its unnamed namespace gives
/// each instantiation internal linkage.
std::string plan_definition(const Blueprint& blueprint) {
  std::string text = formatted("namespace inlay::kernels::{} {{\nnamespace {{\n", blueprint.family);
  for (const Table& table : blueprint.tables) {
    text += formatted("alignas(16) {} {} {}_table[] = {{\n{}}};\n",
                      table.is_operands ? "INLAY_OPERANDS" : "INLAY_TABLE", table.element_type,
                      table.name, table.elements());
  }
  text += "struct Plan {\n";
  for (const std::string& member : blueprint.members) text += "  " + member + "\n";
  for (const Table& table : blueprint.tables) {
    text += formatted(
        "  [[maybe_unused]] static INLAY_DEVICE const {0}* {1}() {{ return {1}_table; }}\n",
        table.element_type, table.name);
  }
  return text + "};\n}\n}\n";
}

std::string entry_definition(const Blueprint& blueprint, const Entry& entry,
                             const Function& function, const std::string& opening = "") {
  std::vector<std::string> arguments;
  arguments.reserve(entry.parameters.size());
  for (const auto& each : entry.parameters) {
    arguments.push_back(each.constant.empty() ? each.name : each.constant);
  }
  const std::string family = "inlay::kernels::" + blueprint.family;
  return formatted(
      "\nINLAY_ENTRY {0} {{\n  {7}return "
      "static_cast<{6}>({1}::{2}<{1}::Plan{3}>({4}));\n}}\nINLAY_EXPORT({5})\n",
      signature(function), family, entry.function, entry.more_template_arguments, join(arguments),
      function.symbol, function.result, opening);
}

/// Kernel headers as one text, each once and after those that it includes, without their comments.
class Flattened {
 public:
  void add(std::string_view name) {
    if (!seen_.insert(name).second) return;
    const auto& headers = embedded_headers();
    const auto header =
        std::ranges::find_if(headers, [&](const auto& each) { return each.name == name; });
    for (const std::string_view line : split(header->text, "\n")) {
      const std::string_view code = line.substr(std::min(line.find_first_not_of(' '), line.size()));
      if (code.starts_with("#include \"")) {
        add(split(code, "\"").at(1));
      } else if (!code.empty() && !code.starts_with("//") && code != "#pragma once") {
        if (code.starts_with("#define ")) macros.insert(split(code, " (").at(1));
        text.append(line) += '\n';
      }
    }
  }

  std::string text;
  std::set<std::string_view> macros{"INLAY_CAPABILITY", "INLAY_SELF_CONTAINED"};

 private:
  std::set<std::string_view> seen_;
};

}  // namespace

PlannedModule plan(const Descriptor& descriptor, const Target& target) {
  Blueprint blueprint = find_operation(descriptor.operation()).plan(descriptor, target);
  Description description;
  description.symbol = choose_symbol(descriptor, target, blueprint);
  for (const Entry& entry : blueprint.entries) {
    const std::string symbol =
        description.functions.empty() ? description.symbol : description.symbol + "_" + entry.role;
    description.functions.push_back(function_of(entry, symbol));
  }
  description.prototype = description.functions.front().prototype;
  const std::string plain = target.without_suffix().name();
  description.link_arch = blueprint.architecture_specific ? plain + "a" : plain;
  description.arch = blueprint.architecture_specific ? description.link_arch : target.name();
  description.algorithm = blueprint.algorithm;
  description.traits = blueprint.traits;
  return {std::move(description), std::move(blueprint)};
}

std::vector<Unit> emit(const PlannedModule& planned) {
  const auto& [description, blueprint] = planned;
  std::string source = formatted("#define INLAY_CAPABILITY {}\n#include \"{}\"\n\n",
                                 Target(description.arch).capability(), blueprint.header);
  source += plan_definition(blueprint);
  for (std::size_t i = 0; i < blueprint.entries.size(); ++i) {
    source += entry_definition(blueprint, blueprint.entries[i], description.functions[i]);
  }
  return {{std::move(source), {"-std=c++20"}}};
}

std::string emit_self_contained(const PlannedModule& planned) {
  const auto& [description, blueprint] = planned;
  require(blueprint.family != "rma" && blueprint.family != "collective",
          "{} has no format source, since the host attaches to its module; use ltoir, ptx or llvm",
          blueprint.family);
  Flattened headers;
  headers.add(blueprint.header);
  const std::string plan = plan_definition(blueprint);
  const std::string own = formatted("inlay_{}_{:.8}", description.symbol,
                                    digest(headers.text + plan + description.declarations()));
  std::string source =
      formatted(R"(// {0}, by {1}, for {2}. Made by Inlay {3}.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
#ifndef {4}_included
#define {4}_included
static_assert(__cplusplus >= 202002L, "compile this with -std=c++20");
#define INLAY_CAPABILITY {5}
#define INLAY_SELF_CONTAINED
namespace {4} {{
{6}{7}}}
)",
                description.symbol, description.algorithm, description.link_arch, INLAY_VERSION,
                own, Target(description.arch).capability(), headers.text, plan);
  for (std::size_t i = 0; i < blueprint.entries.size(); ++i) {
    source += entry_definition(blueprint, blueprint.entries[i], description.functions[i],
                               formatted("namespace inlay = {}::inlay;\n  ", own));
  }
  for (const std::string_view macro : headers.macros) source += formatted("#undef {}\n", macro);
  return source + description.header().substr(description.declarations().size()) + "#endif\n";
}

}  // namespace inlay::codegen

namespace inlay {

Description describe(const Descriptor& descriptor, const Target& target) {
  return codegen::plan(descriptor, target).description;
}

std::string generate_source(const Descriptor& descriptor, const Target& target) {
  std::string text;
  for (const auto& unit : codegen::emit(codegen::plan(descriptor, target))) text += unit.source;
  return text;
}

}  // namespace inlay
