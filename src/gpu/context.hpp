#pragma once

#include <memory>
#include <optional>

#include "inlay/launch.hpp"
#include "src/toolchain/driver.hpp"

namespace inlay::gpu {

/// Refers to a context of the driver's.
class Context {
 public:
  /// Makes the context current for as long as it lives.
  class Current {
   public:
    explicit Current(const Context& context);
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current();

   private:
    bool is_pushed_;
  };

  static int count();
  /// Of the calling thread's context, if it has one.
  static std::optional<int> current_ordinal();
  /// The calling thread's, if it has one on `device` (unset: on any). Else the primary context of
  /// `device` (unset: of the first).
  static Context of(std::optional<int> device = {});

  /// The device's primary context. It is never released, since others may map its memory.
  explicit Context(int ordinal);

  /// Calls the driver in this context.
  template <typename Function, typename... Args>
  void call(const Function& function, Args... args) const {
    const Current current(*this);
    function(args...);
  }

  /// Owns an object of this context, which `release` frees.
  [[nodiscard]] std::shared_ptr<void> own(void* object, const cu::Function<void*>& release) const;
  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) const;
  /// An int of the host's, at first 0, which kernels can write too. It needs no copy to be read.
  [[nodiscard]] std::shared_ptr<int> borrow_flag() const;
  /// Waits for the copy, and so for the stream's earlier work.
  void copy(void* target, const void* source, std::size_t bytes, Stream stream) const;
  /// Whether a kernel may access the first and the last of these bytes.
  [[nodiscard]] bool can_reach(const void* address, std::size_t bytes) const;
  /// Null if the module has no such variable.
  [[nodiscard]] void* find_variable(void* module, const char* name) const;
  [[nodiscard]] std::shared_ptr<void> record_event(Stream stream, unsigned flags) const;

  [[nodiscard]] void* handle() const { return handle_; }
  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] int multiprocessors() const;
  [[nodiscard]] Target target() const;

 private:
  Context(void* handle, int ordinal) : handle_(handle), ordinal_(ordinal) {}

  void* handle_;
  int ordinal_;
};

}  // namespace inlay::gpu
