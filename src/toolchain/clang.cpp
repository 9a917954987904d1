#include "src/toolchain/clang.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <charconv>
#include <cstring>

#include "inlay/target.hpp"
#include "src/base/files.hpp"
#include "src/base/format.hpp"
#include "src/base/settings.hpp"
#include "src/base/text.hpp"

namespace inlay::toolchain {
namespace {

namespace fs = std::filesystem;

constexpr int oldest_major = 14;
constexpr int last_major_to_try = 40;
constexpr std::int64_t largest_output_bytes = std::int64_t{1} << 30;
constexpr const char* remedy =
    "Install it (Debian and Ubuntu: apt install clang; conda: clang), or set INLAY_CLANG to its "
    "path";

/// Runs a program to its end, and returns all that it printed. The exit status is not used: a host
/// that ignores SIGCHLD never gets it.
std::string output_of(const std::vector<std::string>& words) {
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0) fail(ErrorKind::failure, "pipe: {}", system_error_text());
  const FileHandle reader(ends[0]);
  FileHandle writer(ends[1]);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, writer.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, writer.get(), STDERR_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  std::vector<const char*> arguments = c_strings(words);
  arguments.push_back(nullptr);
  pid_t child = 0;
  const int error = ::posix_spawn(&child, arguments[0], &actions, nullptr,
                                  const_cast<char* const*>(arguments.data()), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(ErrorKind::unavailable, "cannot run {}: {}", words[0], std::strerror(error));
  writer = FileHandle();
  std::string output = read_all(reader, largest_output_bytes);
  while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
  return output;
}

std::vector<fs::path> on_path(const std::string& name) {
  const std::string folders = settings::path_from("PATH").value_or("").string();
  for (const std::string_view folder : split(folders, ":")) {
    const fs::path file = fs::path(folder) / name;
    if (file.is_absolute() && ::access(file.c_str(), X_OK) == 0) return {file};
  }
  return {};
}

fs::path find_clang() {
  if (const auto setting = settings::path_from("INLAY_CLANG")) {
    const auto named = setting->has_parent_path() ? std::vector{*setting} : on_path(*setting);
    if (!named.empty() && ::access(named[0].c_str(), X_OK) == 0) return named[0];
    fail(ErrorKind::unavailable, "INLAY_CLANG is {}, which is not a program", setting->string());
  }
  for (int major = oldest_major; major <= last_major_to_try; ++major) {
    if (const auto found = on_path(formatted("clang-{}", major)); !found.empty()) return found[0];
  }
  if (const auto found = on_path("clang"); !found.empty()) return found[0];
  fail(ErrorKind::unavailable, "format llvm needs clang {} or later, and none is on the PATH. {}",
       oldest_major, remedy);
}

}  // namespace

const Clang& Clang::get() {
  static const Clang instance;
  return instance;
}

Clang::Clang() {
  const fs::path found = find_clang();
  const std::string text = output_of({found, "-dumpversion"});
  const auto parts = split(text, ".");
  std::from_chars(parts[0].begin(), parts[0].end(), version_.major);
  if (parts.size() > 1) std::from_chars(parts[1].begin(), parts[1].end(), version_.minor);
  if (version_.major < oldest_major) {
    fail(ErrorKind::unavailable,
         "format llvm needs clang {} or later, and {} reports version {}. {}", oldest_major,
         found.string(), quote(trim(text)), remedy);
  }
  std::error_code error;
  path_ = fs::canonical(found, error);
  // A wrapper such as ccache must keep the name that it was found under.
  if (error || !path_.filename().string().starts_with("clang")) path_ = fs::absolute(found);
}

std::string Clang::compile(const Compilation& compilation) const {
  const ScratchFolder folder;
  for (std::size_t i = 0; i < compilation.header_names.size(); ++i) {
    folder.write(compilation.header_names[i], compilation.header_texts[i]);
  }
  folder.write("unit.cu", compilation.source);
  const fs::path result = folder.path() / "unit.bc";
  // Instructions are chosen by INLAY_CAPABILITY, so a target that every clang knows will do.
  const bool is_turing = Target(compilation.arch).capability() < 80;
  std::vector<std::string> words{
      path_,
      "-xcuda",
      "--cuda-device-only",
      is_turing ? "--cuda-gpu-arch=sm_75" : "--cuda-gpu-arch=sm_80",
      "--cuda-path=/nonexistent",
      "-Xclang",
      "-target-feature",
      "-Xclang",
      "+ptx70",  // Without a toolkit, clang assumes one too old for both.
      "-nocudainc",
      "-nocudalib",
      "-fgpu-rdc",
      "-fno-strict-aliasing",  // The caller's types are its own.
      "-fconstexpr-steps=100000000",
      "-O3",
      "-Xclang",
      "-disable-llvm-passes",
      "-w",
      "-fno-crash-diagnostics",
      "-emit-llvm",
      "-c",
      "-I" + folder.path().string(),
      "-o" + result.string()};
  words.insert(words.end(), compilation.options.begin(), compilation.options.end());
  words.push_back(folder.path() / "unit.cu");
  const std::string log = output_of(words);
  if (std::error_code error; !fs::exists(result, error)) {
    fail(ErrorKind::failure, "clang {} ({}) could not compile {}:\n{:.8000}", version_.text(),
         path_.string(), compilation.name, trim(log));
  }
  return read_file(result, largest_output_bytes);
}

}  // namespace inlay::toolchain
