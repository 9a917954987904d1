#include "tools/gpu/bitcode.hpp"
#include "tools/gpu/device.hpp"

namespace inlay::gpu {
namespace {

class CudaDevice : public Device {
 public:
  [[nodiscard]] Target target() const override { return target_; }
  [[nodiscard]] bool is_gpu() const override { return true; }

  std::unique_ptr<Kernel> build(const Program& program) override {
    // The driver assembles PTX as a whole program. nvJitLink does not, and uses more registers.
    if (program.format == Format::llvm) return context_.load(lower_bitcode(program, target_).ptx);
    const LinkedProgram linked = link_program(program, target_);
    auto kernel = context_.load(linked.cubin);
    kernel->resources = linked.kernels.at(0);
    return kernel;
  }

  std::shared_ptr<void> allocate(std::size_t bytes) override { return context_.allocate(bytes); }

  void copy(void* target, const void* source, std::size_t bytes) override {
    context_.copy(target, source, bytes);
  }

 private:
  Context context_;
  Target target_ = Target::current();
};

}  // namespace

Device& cuda_device() {
  static Device& device = *new CudaDevice;  // Its context outlasts every other static object.
  return device;
}

}  // namespace inlay::gpu
