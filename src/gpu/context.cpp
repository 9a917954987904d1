#include "src/gpu/context.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/format.hpp"

namespace inlay {
namespace gpu {
namespace {

void* current_handle() {
  void* handle = nullptr;
  cu::context_get_current(&handle);
  return handle;
}

void* primary_handle(int ordinal) {
  static std::vector<std::atomic<void*>> retained(Context::count());
  require(ordinal >= 0 && ordinal < std::ssize(retained),
          "device is {}; this process sees {} GPU(s)", ordinal, retained.size());
  void* handle = retained[ordinal];
  if (handle == nullptr) cu::primary_context_retain(&handle, ordinal);
  return retained[ordinal] = handle;
}

/// While a blocking stream is captured, the driver refuses even to ask about the default one.
bool is_captured(const Context& context, Stream stream) {
  const Context::Current current(context);
  int status = 0;
  cu::stream_is_capturing.unless(cu::stream_capture_implicit, stream, &status);
  return status != 0;
}

}  // namespace

Context::Current::Current(const Context& context)
    : is_pushed_(current_handle() != context.handle_) {
  if (is_pushed_) cu::context_push(context.handle_);
}

Context::Current::~Current() {  // NOLINT(bugprone-exception-escape): the driver is open already.
  void* popped = nullptr;
  if (is_pushed_) cu::context_pop.status(&popped);
}

int Context::count() {
  int count = 0;
  cu::device_get_count(&count);
  return count;
}

std::optional<int> Context::current_ordinal() {
  return current_handle() != nullptr ? std::optional(cu::current_device()) : std::nullopt;
}

Context Context::of(std::optional<int> device) {
  if (void* const handle = current_handle()) {
    int ordinal = 0;
    cu::context_get_device(&ordinal);
    if (ordinal == device.value_or(ordinal)) return {handle, ordinal};
  }
  return Context(device.value_or(0));
}

Context::Context(int ordinal) : Context(primary_handle(ordinal), ordinal) {}

std::shared_ptr<void> Context::own(void* object, const cu::Function<void*>& release) const {
  return {object, [handle = handle_, &release](void* owned) {
            void* popped = nullptr;
            if (cu::context_push.status(handle) != 0) return;  // The driver has shut down.
            release.status(owned);
            cu::context_pop.status(&popped);
          }};
}

std::shared_ptr<void> Context::allocate(std::size_t bytes) const {
  void* memory = nullptr;
  call(cu::mem_alloc, &memory, std::max<std::size_t>(bytes, 1));
  return own(memory, cu::mem_free);
}

std::shared_ptr<int> Context::borrow_flag() const {
  // Pinning takes long and unpinning waits for the GPU, so a flag lasts as long as its context.
  static std::mutex mutex;
  static std::map<unsigned long long, std::vector<void*>> spare;
  unsigned long long id = 0;
  cu::context_get_id(handle_, &id);
  std::unique_lock lock(mutex);
  std::vector<void*>& own = spare[id];
  void* flag = nullptr;
  if (own.empty()) {
    call(cu::mem_alloc_host, &flag, sizeof(int));
  } else {
    flag = own.back();
    own.pop_back();
  }
  lock.unlock();
  return {new (flag) int(0), [&own](int* used) {
            const std::scoped_lock held(mutex);
            own.push_back(used);
          }};
}

void Context::copy(void* target, const void* source, std::size_t bytes, Stream stream) const {
  if (bytes > 0) call(cu::memcpy_async, target, source, bytes, stream);
  call(cu::stream_synchronize, stream);
}

bool Context::can_reach(const void* address, std::size_t bytes) const {
  const Current current(*this);
  const auto reaches = [&](std::size_t offset) {
    void* on_device = nullptr;
    return cu::pointer_get.unless(cu::invalid_value, static_cast<void*>(&on_device),
                                  cu::PointerAttribute::device_pointer,
                                  static_cast<const char*>(address) + offset);
  };
  return address != nullptr && reaches(0) && reaches(bytes - 1);
}

void* Context::find_variable(void* module, const char* name) const {
  const Current current(*this);
  void* address = nullptr;
  std::size_t bytes = 0;
  return cu::module_get_global.unless(cu::not_found, &address, &bytes, module, name) ? address
                                                                                     : nullptr;
}

std::shared_ptr<void> Context::record_event(Stream stream, unsigned flags) const {
  void* event = nullptr;
  call(cu::event_create, &event, flags);
  auto owner = own(event, cu::event_destroy);
  call(cu::event_record, event, stream);
  return owner;
}

int Context::multiprocessors() const {
  return cu::attribute(cu::DeviceAttribute::multiprocessors, ordinal_);
}

Target Context::target() const {
  return Target(std::to_string(cu::capability(ordinal_)));
}

}  // namespace gpu

std::shared_ptr<void> device_allocate(std::size_t bytes) {
  return in_context(formatted("{} B of device memory", bytes),
                    [&] { return gpu::Context::of().allocate(bytes); });
}

void device_copy(void* target, const void* source, std::size_t bytes) {
  gpu::Context::of().copy(target, source, bytes, nullptr);
}

std::optional<int> device_of(const void* address) {
  const auto read = [&](cu::PointerAttribute which) {
    int value = 0;
    return cu::pointer_get.unless(cu::invalid_value, &value, which, address) ? value : -1;
  };
  const int device = read(cu::PointerAttribute::device);
  const bool is_anywhere = device < 0 || read(cu::PointerAttribute::is_managed) != 0 ||
                           read(cu::PointerAttribute::memory_type) != cu::device_memory;
  return is_anywhere ? std::nullopt : std::optional(device);
}

void synchronize() {
  gpu::Context::of().call(cu::context_synchronize);
}

void order_streams(Stream first, Stream second, std::optional<int> first_device,
                   std::optional<int> second_device) {
  const auto from = gpu::Context::of(first_device);
  const auto to = gpu::Context::of(second_device);
  if (first == second && from.handle() == to.handle()) return;
  if (gpu::is_captured(from, first) != gpu::is_captured(to, second)) return;
  to.call(cu::stream_wait_event, second, from.record_event(first, cu::event_without_timing).get(),
          0U);
}

}  // namespace inlay
