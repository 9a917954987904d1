// The fake driver's contexts and memory: FAKE_GPUS devices, else two, whose memory is the host's.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "fake_driver.hpp"
#include "src/toolchain/driver.hpp"

namespace inlay::fake {
namespace {

constexpr std::size_t device_bytes = std::size_t{1} << 30;

/// A context is an address in this.
char contexts[16];
thread_local std::array<char*, 16> context_stack;
thread_local int context_depth = 0;

std::atomic<bool> has_peer_access = false;  ///< For all pairs at once.
std::mutex mutex;
std::map<const char*, SharedFile> mappings;

struct IpcHandle {
  SharedFile file;
  char padding[64 - sizeof(SharedFile)];
};

/// Only who made the memory may free it, and only who did not may close it.
int unmap(char* address, bool is_owner) {
  const std::scoped_lock lock(mutex);
  const auto found = mappings.find(address);
  if (context_depth == 0) return invalid_context;
  if (found == mappings.end() || is_owner != (found->second.process == ::getpid())) {
    return invalid_value;
  }
  ::munmap(address, found->second.bytes);
  if (is_owner) ::close(found->second.descriptor);
  mappings.erase(found);
  return 0;
}

}  // namespace

int current_device() {
  return context_depth > 0 ? static_cast<int>(context_stack[context_depth - 1] - contexts)
                           : no_device;
}

int device_of(const void* address) {
  const std::scoped_lock lock(mutex);
  auto found = mappings.upper_bound(static_cast<const char*>(address));
  if (found == mappings.begin()) return no_device;
  const auto& [start, file] = *--found;
  return address < start + file.bytes ? file.device : no_device;
}

bool has_links(const char* kind) {
  const char* const links = std::getenv("FAKE_LINKS");
  return links != nullptr && std::strcmp(links, kind) == 0;
}

SharedFile SharedFile::create(std::size_t bytes) {
  const int descriptor = ::memfd_create("fake device memory", MFD_CLOEXEC);
  return {::getpid(), ::ftruncate(descriptor, static_cast<off_t>(bytes)) == 0 ? descriptor : -1,
          bytes, current_device()};
}

char* SharedFile::map(std::size_t alignment) const {
  char path[64];
  std::snprintf(path, sizeof path, "/proc/%d/fd/%d", process, descriptor);
  const int file = ::open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  auto* start = static_cast<char*>(
      ::mmap(nullptr, bytes + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (alignment != 0) start += -reinterpret_cast<std::uintptr_t>(start) % alignment;
  start = static_cast<char*>(
      ::mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0));
  ::close(file);
  const std::scoped_lock lock(mutex);
  mappings[start] = *this;
  return start;
}

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage): the names are CUDA's.
#pragma GCC visibility push(default)
extern "C" {

int cuDeviceGetCount(int* count) {
  *count = setting("FAKE_GPUS", 2);
  return 0;
}

/// FAKE_FIRST_GPU does for a process what CUDA_VISIBLE_DEVICES would.
int cuDeviceGetUuid_v2(char* uuid, int device) {
  std::memset(uuid, setting("FAKE_FIRST_GPU", 0) + device, 16);
  return 0;
}

int cuDeviceGetP2PAttribute(int* value, int attribute, int from, int to) {
  *value = attribute == 3 && has_links("pcie") ? 0 : 1;
  return from != to ? 0 : invalid_value;
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  *context = contexts + device;
  return 0;
}

int cuCtxGetCurrent(void** context) {
  *context = has_context() ? contexts + current_device() : nullptr;
  return 0;
}

int cuCtxGetId(const char* context, unsigned long long* id) {
  *id = context - contexts;
  return 0;
}

int cuCtxGetDevice(int* device) {
  *device = current_device();
  return has_context() ? 0 : invalid_context;
}

int cuCtxPushCurrent_v2(char* context) {
  context_stack.at(context_depth++) = context;
  return 0;
}

int cuCtxPopCurrent_v2(void** /*context*/) {
  if (!has_context()) return invalid_context;
  --context_depth;
  return 0;
}

int cuCtxSetCurrent(char* context) {
  cuCtxPopCurrent_v2(nullptr);
  return context != nullptr ? cuCtxPushCurrent_v2(context) : 0;
}

int cuCtxEnablePeerAccess(void* /*context*/, unsigned /*flags*/) {
  has_peer_access = true;
  return context_depth > 0 ? 0 : invalid_context;
}

int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  *free = *total = device_bytes;
  return 0;
}

int cuMemAlloc_v2(char** address, std::size_t bytes) {
  if (context_depth == 0) return invalid_context;
  if (bytes > device_bytes) return out_of_memory;
  *address = SharedFile::create(bytes).map();
  std::memset(*address, 0xff, bytes);
  return 0;
}

int cuMemAllocHost_v2(char** address, std::size_t bytes) {
  return cuMemAlloc_v2(address, bytes);
}

int cuMemFree_v2(char* address) {
  await_default_stream();
  return unmap(address, true);
}

int cuPointerGetAttribute(void* value, cu::PointerAttribute attribute, const void* address) {
  using enum cu::PointerAttribute;
  const int owner = device_of(address);
  if (attribute == device_pointer) {
    if (owner >= 0 && owner != current_device() && !has_peer_access) return invalid_value;
    *static_cast<const void**>(value) = address;
  } else {
    *static_cast<int*>(value) = attribute == device ? owner : attribute == memory_type ? 2 : 0;
  }
  return owner != no_device ? 0 : invalid_value;
}

int cuIpcGetMemHandle(IpcHandle* handle, const char* address) {
  const std::scoped_lock lock(mutex);
  if (!mappings.contains(address)) return invalid_value;
  *handle = {mappings[address], {}};
  return 0;
}

int cuIpcOpenMemHandle_v2(char** address, IpcHandle handle, unsigned /*flags*/) {
  if (context_depth == 0 || handle.file.process == ::getpid()) return invalid_context;
  has_peer_access = true;
  *address = handle.file.map();
  return *address != nullptr ? 0 : invalid_value;
}

int cuIpcCloseMemHandle(char* address) {
  return unmap(address, false);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

}  // namespace inlay::fake
