#include "src/symmetric/pe_kernel.hpp"

namespace inlay::symmetric {

PeKernel::PeKernel(const Gpu& gpu, const Pe& pe, std::vector<codegen::Unit> units, const char* name)
    : loaded_(gpu.load(std::move(units), name, pe.backend())) {
  if (pe.backend() != RmaBackend::nvshmem) return;
  const Gpu::Current current(gpu);
  pe.attach(loaded_.module.get());
  attached_ = pe;
}

PeKernel::~PeKernel() {
  try {
    if (attached_ && attached_->is_active()) attached_->detach(loaded_.module.get());
  } catch (const std::exception&) {
    std::ignore =
        new (std::nothrow) std::shared_ptr(loaded_.module);  // NVSHMEM still refers to it.
  }
}

}  // namespace inlay::symmetric
