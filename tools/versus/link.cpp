#include <cstdlib>
#include <ctime>
#include <iostream>
#include <list>

#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "src/toolchain/nvjitlink.hpp"
#include "src/toolchain/nvrtc.hpp"
#include "src/toolchain/reports.hpp"
#include "src/tune/workload.hpp"
#include "tools/versus/versus.hpp"

namespace inlay::versus {
namespace {

namespace fs = std::filesystem;

/// A function with one setting, from either side.
struct Subject {
  Json about;
  std::string declaration;
  std::vector<std::string> modules;
  Traits traits;
  std::vector<std::string> works{"streaming", "on_chip"};
};

/// Of the whole process, so that a busy machine adds nothing.
double cpu_seconds_of(const std::function<void()>& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

std::vector<Subject> settings_of(Descriptor open, const Target& target, int counted_settings,
                                 int extra_settings) {
  open.set("symbol", tuning::subject_symbol);
  if (open.operation() == "matmul")
    open.set("alignment", "16").set("leading_dimension", "suggested");
  if (open.operation() == "solver") {
    open.set("leading_dimensions", "suggested").set("batches_per_block", "suggested");
  }
  std::vector<Subject> subjects;
  for (const auto& [descriptor, fields] : tune_candidates(open, target)) {
    if (std::ssize(subjects) == counted_settings + extra_settings) break;
    DeviceCode code;
    const Descriptor& request = subjects.empty() ? open : descriptor;
    const double seconds = cpu_seconds_of([&] { code = compile(request, target); });
    if (code.cache != CacheResult::miss && !open.values().contains("plan_for"))
      fail(ErrorKind::failure, "a compile was not cold");
    subjects.push_back({{{"side", std::ssize(subjects) < counted_settings ? "inlay" : "extra"},
                         {"setting", subjects.size()},
                         {"fields", fields},
                         {"algorithm", code.algorithm},
                         {"compile_seconds", seconds}},
                        code.declarations(),
                        code.modules,
                        code.traits});
  }
  return subjects;
}

/// A transform is planned for the work that it is timed on.
std::vector<Subject> own_subjects(const Job& job, int counted_settings, int extra_settings) {
  if (job.descriptor.operation() != "fft")
    return settings_of(job.descriptor, job.target, counted_settings, extra_settings);
  std::vector<Subject> subjects = settings_of(job.descriptor, job.target, counted_settings, 0);
  for (Subject& subject : subjects) subject.works = {"streaming"};
  for (Subject& subject : settings_of(Descriptor(job.descriptor).set("plan_for", "on_chip"),
                                      job.target, counted_settings, extra_settings)) {
    subject.works = {"on_chip"};
    subjects.push_back(std::move(subject));
  }
  return subjects;
}

std::vector<Subject> peer_subjects(const Job& job, const Json& manifest, const fs::path& folder) {
  std::vector<Subject> subjects;
  for (const Json& setting : manifest["settings"]) {
    const std::string symbol = setting["symbol"];
    const Description own = describe(Descriptor(job.descriptor).set("symbol", symbol), job.target);
    Subject subject{
        {{"side", "mathdx"},
         {"setting", subjects.size()},
         {"fields", setting["traits"]},
         {"compile_seconds", setting["seconds"]}},
        own.declarations() + formatted("#define {} {}\n", tuning::subject_symbol, symbol),
        {read_file(folder / setting["file"].get<std::string>(), largest_file_bytes)}};
    if (job.descriptor.operation() == "solver") {
      subject.modules.push_back(read_file(folder / "solver.fatbin", largest_file_bytes));
    }
    for (const auto& [name, value] : setting["traits"].items()) {
      subject.traits.add(name, value.is_array() ? value.get<Traits::Integers>()
                                                : Traits::Integers{value.get<std::int64_t>()});
    }
    for (const auto& [name, value] :
         own.traits.items()) {  // The shapes are the same on both sides.
      if (!subject.traits.has(name)) subject.traits.add(name, value);
    }
    subjects.push_back(std::move(subject));
  }
  return subjects;
}

/// Both sides go the same way: NVRTC for the kernel, then nvJitLink with the same options. A kernel
/// that is in the folder already is not linked again, unless it failed or now needs a time.
void link_kernel(Json& row, const std::string& source, const Subject& subject, const Target& target,
                 const fs::path& folder, bool is_timed) {
  const std::string name = digest(toolchain::NvJitLink::get().tool().version.text() +
                                  target.name() + source + join(subject.modules, ""));
  const fs::path report = folder / (name + ".json");
  Json made = fs::exists(report) ? read_json(report) : Json::object();
  if (!made.contains(is_timed ? "link_seconds" : "cubin")) {
    made.clear();
    try {
      toolchain::LinkOutput output;
      const double seconds = cpu_seconds_of([&] {
        const std::string caller = toolchain::Nvrtc::get().compile({.source = source,
                                                                    .name = "kernel.cu",
                                                                    .arch = target.name(),
                                                                    .options = {"-std=c++20"}});
        std::vector<toolchain::LinkInput> inputs{{"kernel.cu", caller, Format::ltoir}};
        for (const std::string& module : subject.modules) {
          inputs.push_back({"function", module, Format::ltoir});
        }
        // Without this option each of MathDx's cubins has 2 MB of tables that it does not use.
        output = toolchain::NvJitLink::get().link_cubin(inputs, target.name(),
                                                        {"-optimize-unused-variables"});
      });
      if (is_timed) made["link_seconds"] = seconds;
      const KernelResources used = toolchain::kernel_resources(output.log).at(0);
      write_file(folder / (name + ".cubin"), output.bytes);
      made.update({{"cubin", name + ".cubin"},
                   {"registers", used.registers},
                   {"stack_bytes", used.stack_bytes},
                   {"static_shared_bytes", used.static_shared_bytes}});
    } catch (const Error& error) {
      made = {{"error", error.what()}};
    }
    write_file(report, made.dump());
  }
  row.update(made);
}

Json link_case(const Job& job, const std::vector<Subject>& subjects, const fs::path& folder) {
  const auto workload = tuning::make_workload(job.descriptor, job.target);
  std::list<Json> rows;
  std::vector<std::function<void()>> untimed;
  for (const Subject& subject : subjects) {
    for (const std::string& work : subject.works) {
      const tuning::Caller caller = workload->caller(subject.traits, parse_tune_work(work));
      Json& row = rows.emplace_back(subject.about);
      row.update({{"work", work},
                  {"block_dim", {caller.block.x, caller.block.y}},
                  {"shared_bytes", caller.shared_bytes},
                  {"items", caller.items}});
      // Only a link that runs alone has a time of its own.
      const bool is_timed = row["setting"] == 0 && row["work"] == "streaming";
      const auto link = [&, is_timed, source = subject.declaration + caller.source] {
        link_kernel(row, source, subject, job.target, folder, is_timed);
      };
      if (is_timed) {
        link();
      } else {
        untimed.emplace_back(link);
      }
    }
  }
  parallel_for(untimed.size(), 0, [&](std::size_t i) { untimed[i](); });
  return rows;
}

}  // namespace

void link_kernels(const std::vector<Job>& cases, const fs::path& folder, int extra_settings) {
  const ScratchFolder cache;
  ::setenv("INLAY_CACHE_DIR", cache.path().c_str(), 1);
  fs::create_directories(folder / "cubins");
  Json report{{"nvrtc", toolchain::Nvrtc::get().version().text()}, {"cases", Json::array()}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const Job& job = cases[i];
    const Json peer = read_json(folder / "mathdx" / formatted("{}.json", i));
    if (i == 0) {  // The first use of each tool loads it.
      link({"__global__ void kernel() {}",
            {compile(Descriptor("fft").set("size", "2"), job.target)}},
           job.target);
    }
    std::vector<Subject> subjects = own_subjects(job, peer["most_settings"], extra_settings);
    std::ranges::move(peer_subjects(job, peer, folder / "mathdx"), std::back_inserter(subjects));
    report["mathdx"] = peer["version"];
    report["cases"].push_back({{"descriptor", Json::parse(to_json(job.descriptor))},
                               {"kernels", link_case(job, subjects, folder / "cubins")}});
    write_file(folder / "kernels.json", report.dump(1) + "\n");
    std::cout << formatted("[{}/{}] {}\n", i + 1, cases.size(), job.descriptor.canonical())
              << std::flush;
  }
}

}  // namespace inlay::versus
