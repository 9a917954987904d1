// The CUDA driver's functions, with their types. The first call opens the library, and throws
// ErrorKind::unavailable without a GPU. Handles and device addresses are void*.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>

#include "src/toolchain/library.hpp"

namespace inlay::cu {

// Values of CUresult.
inline constexpr int invalid_value = 1;
inline constexpr int not_found = 500;
inline constexpr int peer_access_already_enabled = 704;
inline constexpr int cooperative_launch_too_large = 720;
inline constexpr int stream_capture_implicit = 906;

// NOLINTBEGIN(performance-enum-size): these are the driver's enums.
enum class DeviceAttribute {
  multiprocessors = 16,
  capability_major = 75,
  capability_minor = 76,
  most_shared_bytes = 97,
};
enum class FunctionAttribute {
  most_threads = 0,
  static_shared_bytes = 1,
  allowed_shared_bytes = 8,
  allows_large_clusters = 14,
};
enum class PointerAttribute { memory_type = 2, device_pointer = 3, is_managed = 8, device = 9 };
enum class PeerAttribute { native_atomics = 3 };
enum class LaunchOption { ignored = 0, cooperative = 2, cluster = 4 };
// NOLINTEND(performance-enum-size)

inline constexpr int device_memory = 2;  // A CUmemorytype.
inline constexpr unsigned non_blocking_stream = 1;
inline constexpr unsigned event_without_timing = 2;
inline constexpr unsigned lazy_peer_access = 1;

struct LaunchAttribute {
  LaunchOption option;
  alignas(8) std::array<unsigned, 16> value;
};

struct LaunchConfig {
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct IpcHandle {
  std::array<char, 64> bytes;
};

void* address_of(const char* function);
[[noreturn]] void report(int status, const char* function);

/// Looked up at its first call.
template <typename... Parameters>
class Function {
 public:
  constexpr explicit Function(const char* name) noexcept : name_(name) {}

  /// Throws unless it succeeds.
  void operator()(Parameters... arguments) const { unless(0, arguments...); }

  /// Returns false if the status is `tolerated`.
  bool unless(int tolerated, Parameters... arguments) const {  // NOLINT(modernize-use-nodiscard)
    const int result = status(arguments...);
    if (result != 0 && result != tolerated) report(result, name_);
    return result == 0;
  }

  int status(Parameters... arguments) const {  // NOLINT(modernize-use-nodiscard)
    if (address_ == nullptr) address_ = address_of(name_);
    return reinterpret_cast<int (*)(Parameters...)>(address_.load())(arguments...);
  }

 private:
  const char* name_;
  mutable std::atomic<void*> address_ = nullptr;
};

using std::size_t;
using Handle = void*;

inline const Function<int*> driver_get_version("cuDriverGetVersion");
inline const Function<int*> device_get_count("cuDeviceGetCount");
inline const Function<int*, int> device_get("cuDeviceGet");
inline const Function<char*, int, int> device_get_name("cuDeviceGetName");
inline const Function<char*, int> device_get_uuid("cuDeviceGetUuid_v2");
inline const Function<int*, DeviceAttribute, int> device_get_attribute("cuDeviceGetAttribute");
inline const Function<int*, PeerAttribute, int, int> get_peer_attribute("cuDeviceGetP2PAttribute");

inline const Function<Handle*, int> primary_context_retain("cuDevicePrimaryCtxRetain");
inline const Function<Handle*> context_get_current("cuCtxGetCurrent");
inline const Function<Handle> context_set_current("cuCtxSetCurrent");
inline const Function<Handle> context_push("cuCtxPushCurrent_v2");
inline const Function<Handle*> context_pop("cuCtxPopCurrent_v2");
inline const Function<int*> context_get_device("cuCtxGetDevice");
inline const Function<Handle, unsigned long long*> context_get_id("cuCtxGetId");
inline const Function<> context_synchronize("cuCtxSynchronize");
inline const Function<Handle, unsigned> context_enable_peer_access("cuCtxEnablePeerAccess");

inline const Function<void**, size_t> mem_alloc("cuMemAlloc_v2");
inline const Function<void*> mem_free("cuMemFree_v2");
inline const Function<void**, size_t> mem_alloc_host("cuMemAllocHost_v2");
inline const Function<size_t*, size_t*> mem_get_info("cuMemGetInfo_v2");
inline const Function<void*, const void*, size_t, Handle> memcpy_async("cuMemcpyAsync");
inline const Function<void*, unsigned char, size_t, Handle> memset_async("cuMemsetD8Async");
inline const Function<void*, PointerAttribute, const void*> pointer_get("cuPointerGetAttribute");
inline const Function<IpcHandle*, void*> ipc_get_handle("cuIpcGetMemHandle");
inline const Function<void**, IpcHandle, unsigned> ipc_open_handle("cuIpcOpenMemHandle_v2");
inline const Function<void*> ipc_close_handle("cuIpcCloseMemHandle");
inline const Function<void*, int, unsigned, const void*, const std::uint64_t*, const std::uint64_t*,
                      const unsigned*, const unsigned*, int, int, int, int>
    tensor_map_encode_tiled("cuTensorMapEncodeTiled");

inline const Function<Handle*, unsigned> stream_create("cuStreamCreate");
inline const Function<Handle> stream_destroy("cuStreamDestroy_v2");
inline const Function<Handle> stream_synchronize("cuStreamSynchronize");
inline const Function<Handle, int*> stream_is_capturing("cuStreamIsCapturing");
inline const Function<Handle, Handle, unsigned> stream_wait_event("cuStreamWaitEvent");
inline const Function<Handle, void (*)(void*), void*> launch_host_function("cuLaunchHostFunc");
inline const Function<Handle*, unsigned> event_create("cuEventCreate");
inline const Function<Handle> event_destroy("cuEventDestroy_v2");
inline const Function<Handle, Handle> event_record("cuEventRecord");
inline const Function<float*, Handle, Handle> event_elapsed_time("cuEventElapsedTime");

inline const Function<Handle*, const void*> module_load("cuModuleLoadData");
inline const Function<Handle> module_unload("cuModuleUnload");
inline const Function<Handle*, Handle, const char*> module_get_function("cuModuleGetFunction");
inline const Function<void**, size_t*, Handle, const char*> module_get_global(
    "cuModuleGetGlobal_v2");
inline const Function<Handle*, Handle> library_get_module("cuLibraryGetModule");
inline const Function<Handle*, Handle> function_get_module("cuFuncGetModule");
inline const Function<int*, FunctionAttribute, Handle> function_get("cuFuncGetAttribute");
inline const Function<Handle, FunctionAttribute, int> function_set("cuFuncSetAttribute");
inline const Function<Handle, size_t, size_t*, size_t*> function_get_parameter(
    "cuFuncGetParamInfo");
inline const Function<int*, Handle, int, size_t> occupancy(
    "cuOccupancyMaxActiveBlocksPerMultiprocessor");
inline const Function<const LaunchConfig*, Handle, const void* const*, void**> launch_kernel(
    "cuLaunchKernelEx");

/// The device of the calling thread's context, else the first.
int current_device();
int attribute(DeviceAttribute which, int device = current_device());
int capability(int device = current_device());
std::string device_name();
/// The newest CUDA that it supports. Code from older tools, of any major version, runs too.
toolchain::Version version();

}  // namespace inlay::cu
