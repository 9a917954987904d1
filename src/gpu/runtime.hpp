// Kernels, device memory and timing, for code that runs kernels of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "inlay/link.hpp"
#include "inlay/types.hpp"

namespace inlay::gpu {

struct Launch {
  Dim3 grid;
  Dim3 block;
  std::int64_t shared_bytes = 0;
  std::int64_t cluster_blocks = 1;  ///< As the kernel's __cluster_dims__ says, along x.
  bool cooperative = false;         ///< All blocks run at once, or the launch is refused.
};

class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Asynchronous. The arguments must have the types of the kernel's parameters.
  template <typename... Args>
  void operator()(const Launch& shape, Args... args) {
    std::vector<void*> pointers{static_cast<void*>(&args)...};
    launch(shape, pointers.data());
  }

  virtual void launch(const Launch& shape, void** arguments) = 0;

  /// What symmetric::Pe::attach takes. Null if no driver loaded the kernel.
  [[nodiscard]] virtual void* module() const { return nullptr; }

  KernelResources resources;  ///< All zero if the device is not a GPU.
};

class Memory {
 public:
  virtual ~Memory() = default;

  /// Aligned to 256 bytes.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  /// Between any two of host and device memory, after the launches before it.
  virtual void copy(void* target, const void* source, std::size_t bytes) = 0;
};

/// An array in a device's memory.
template <typename T>
class Array {
 public:
  Array(Memory& device, std::size_t size)
      : device_(&device), size_(size), memory_(device.allocate(size * sizeof(T))) {}
  Array(Memory& device, const std::vector<T>& values) : Array(device, values.size()) {
    device.copy(data(), values.data(), size_ * sizeof(T));
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] std::vector<T> download() const { return download(0, size_); }
  [[nodiscard]] std::vector<T> download(std::size_t first, std::size_t count) const {
    std::vector<T> values(count);
    device_->copy(values.data(), data() + first, count * sizeof(T));
    return values;
  }

 private:
  Memory* device_;
  std::size_t size_;
  std::shared_ptr<void> memory_;
};

using ByteArray = Array<std::byte>;

/// Fills `array` with `pattern`, again and again.
void fill(Memory& device, const ByteArray& array, const std::vector<std::byte>& pattern);

/// The GPU of the calling thread's context. If there is none, the first GPU's primary context is
/// current for as long as this lives. Throws ErrorKind::unavailable without a GPU.
class Context : public Memory {
 public:
  Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() override;

  std::shared_ptr<void> allocate(std::size_t bytes) override;
  void copy(void* target, const void* source, std::size_t bytes) override;
  /// The function named `kernel` of a cubin or of PTX. May be called from any thread.
  [[nodiscard]] std::unique_ptr<Kernel> load(const std::string& image) const;

 private:
  void* context_ = nullptr;
  bool is_own_ = false;
};

/// The median time of `work`, which enqueues on the GPU's default stream. `prepare` runs before
/// each repetition, outside the timing.
double median_seconds(const std::function<void()>& work, int repetitions = 15,
                      const std::function<void()>& prepare = {});

}  // namespace inlay::gpu
