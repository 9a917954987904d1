#include "src/gpu/runtime.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "src/toolchain/driver.hpp"

namespace inlay::gpu {
namespace {

using toolchain::Driver;

// Values of CUfunction_attribute.
constexpr int static_shared_bytes_attribute = 1;
constexpr int local_bytes_attribute = 3;
constexpr int registers_attribute = 4;
constexpr int max_dynamic_shared_size_attribute = 8;
void* const default_stream = nullptr;

/// Owns a driver object, which `release` frees.
std::shared_ptr<void> own(void* handle, const char* release) {
  return {handle, [release](void* owned) { Driver::get().call_unchecked(release, owned); }};
}

class CudaKernel : public Kernel {
 public:
  explicit CudaKernel(const std::string& image) {
    void* module = nullptr;
    Driver::get().call("cuModuleLoadData", &module, image.c_str());
    module_ = own(module, "cuModuleUnload");
    Driver::get().call("cuModuleGetFunction", &function_, module, "kernel");
    resources.registers = attribute(registers_attribute);
    resources.stack_bytes = attribute(local_bytes_attribute);
    resources.static_shared_bytes = attribute(static_shared_bytes_attribute);
  }

  void launch(const Launch& shape, void** arguments) override {
    const auto narrow = [](std::int64_t value) { return static_cast<unsigned>(value); };
    if (shape.shared_bytes > allowed_shared_bytes_) {
      Driver::get().call("cuFuncSetAttribute", function_, max_dynamic_shared_size_attribute,
                         static_cast<int>(shape.shared_bytes));
      allowed_shared_bytes_ = shape.shared_bytes;
    }
    const auto start = [&](const char* name, auto... extra) {
      Driver::get().call(name, function_, narrow(shape.grid.x), narrow(shape.grid.y),
                         narrow(shape.grid.z), narrow(shape.block.x), narrow(shape.block.y),
                         narrow(shape.block.z), narrow(shape.shared_bytes), default_stream,
                         arguments, extra...);
    };
    shape.cooperative ? start("cuLaunchCooperativeKernel")
                      : start("cuLaunchKernel", static_cast<void**>(nullptr));
  }

  [[nodiscard]] void* module() const override { return module_.get(); }

 private:
  [[nodiscard]] int attribute(int which) const {
    int value = 0;
    Driver::get().call("cuFuncGetAttribute", &value, which, function_);
    return value;
  }

  std::shared_ptr<void> module_;
  void* function_ = nullptr;
  std::int64_t allowed_shared_bytes_ = 0;
};

std::shared_ptr<void> record_event() {
  void* event = nullptr;
  Driver::get().call("cuEventCreate", &event, 0U);
  auto owner = own(event, "cuEventDestroy_v2");
  Driver::get().call("cuEventRecord", event, default_stream);
  return owner;
}

}  // namespace

void fill(Memory& device, const ByteArray& array, const std::vector<std::byte>& pattern) {
  std::size_t filled = std::min(pattern.size(), array.size());
  device.copy(array.data(), pattern.data(), filled);
  for (; filled < array.size(); filled *= 2) {
    device.copy(array.data() + filled, array.data(), std::min(filled, array.size() - filled));
  }
}

Context::Context() {
  Driver::get().call("cuCtxGetCurrent", &context_);
  if (context_ != nullptr) return;
  Driver::get().call("cuDevicePrimaryCtxRetain", &context_, Driver::get().current_device());
  Driver::get().call("cuCtxPushCurrent_v2", context_);
  is_own_ = true;
}

Context::~Context() {  // NOLINT(bugprone-exception-escape): the driver is open already.
  if (!is_own_) return;
  Driver::get().call_unchecked("cuCtxPopCurrent_v2", &context_);
  Driver::get().call_unchecked("cuDevicePrimaryCtxRelease_v2", 0);
}

std::shared_ptr<void> Context::allocate(std::size_t bytes) {
  void* memory = nullptr;
  Driver::get().call("cuMemAlloc_v2", &memory, std::max<std::size_t>(bytes, 1));
  return own(memory, "cuMemFree_v2");
}

void Context::copy(void* target, const void* source, std::size_t bytes) {
  if (bytes > 0) Driver::get().call("cuMemcpy", target, source, bytes);
}

std::unique_ptr<Kernel> Context::load(const std::string& image) const {
  Driver::get().call("cuCtxSetCurrent", context_);
  return std::make_unique<CudaKernel>(image);
}

double median_seconds(const std::function<void()>& work, int repetitions,
                      const std::function<void()>& prepare) {
  constexpr int warm_ups = 2;
  // Everything is enqueued before anything is awaited, and the stream starts late enough for the
  // host to get ahead of the shortest kernel, so that launch latency stays out.
  void (*const hold_back)(void*) = [](void*) {
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
  };
  Driver::get().call("cuLaunchHostFunc", default_stream, hold_back, static_cast<void*>(nullptr));
  std::vector<std::pair<std::shared_ptr<void>, std::shared_ptr<void>>> spans;
  for (int i = -warm_ups; i < repetitions; ++i) {
    if (prepare) prepare();
    auto start = record_event();
    work();
    if (i >= 0) spans.emplace_back(std::move(start), record_event());
  }
  Driver::get().call("cuCtxSynchronize");
  std::vector<float> milliseconds;
  for (const auto& [start, stop] : spans) {
    Driver::get().call("cuEventElapsedTime", &milliseconds.emplace_back(), start.get(), stop.get());
  }
  std::ranges::sort(milliseconds);
  return milliseconds[milliseconds.size() / 2] * 1e-3;
}

}  // namespace inlay::gpu
