#define CATCH_CONFIG_RUNNER
#include <iostream>
#include <optional>

#include "tests/support/catch.hpp"
#include "tests/support/system.hpp"

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
using Listener = Catch::EventListenerBase;
#else
using Listener = Catch::TestEventListenerBase;
#endif

namespace inlay::test {
namespace {

bool has_failed = false;
std::optional<TemporaryFolder> cache;  // `skip` ends the process without destructors.

/// Where kernels are only linked, every result is wrong, and only an exception is a failure.
struct FailureListener : Listener {
  using Listener::Listener;

  // The result is bool in version 2 and void in version 3.
  auto assertionEnded(const Catch::AssertionStats& stats)
      -> decltype(Listener::assertionEnded(stats)) override {
    const Catch::AssertionResult& result = stats.assertionResult;
    if (!is_on("linked")) {
      has_failed = has_failed || !result.isOk();
    } else if (result.getResultType() == Catch::ResultWas::ThrewException) {
      has_failed = true;
      std::cerr << result.getMessage() << '\n';
    }
    return Listener::assertionEnded(stats);
  }
};

CATCH_REGISTER_LISTENER(FailureListener)

}  // namespace

bool is_on(std::string_view device) {
  const char* const name = std::getenv("INLAY_TEST_DEVICE");
  return name != nullptr && name == device;
}

void skip(std::string_view reason) {
  std::cout << "skipped: " << reason << '\n' << std::flush;
  cache.reset();
  std::_Exit(has_failed ? 1 : 77);
}

void check_mentions(const std::string& text, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    INFO("looking for \"" << part << "\" in: " << text.substr(0, 2000));
    CHECK(text.find(part) != std::string::npos);
  }
}

}  // namespace inlay::test

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace inlay::test;
  cache.emplace();
  const char* const kept = std::getenv("INLAY_TEST_CACHE");
  const ScopedVariable setting("INLAY_CACHE_DIR", kept != nullptr ? kept : cache->path());
  const int failures = Catch::Session().run(argc, argv);
  cache.reset();
  return is_on("linked") ? static_cast<int>(has_failed) : failures;
}
