#include "host_call.h"

#include <c10/core/CPUAllocator.h>

#include "device_memory.h"
#include "recording.h"

namespace danlu::test::simulator {
namespace {

c10::Storage resizableStorage(std::size_t bytes, c10::DataPtr memory, c10::Allocator* allocator) {
    return {c10::Storage::use_byte_size_t(), bytes, std::move(memory), allocator, /*resizable=*/true};
}

/// Device memory that keeps the host's storage alive.
c10::DataPtr adopt(const c10::Storage& host, c10::Device device) {
    const auto release = [](void* storage) { delete static_cast<c10::Storage*>(storage); };
    return DeviceMemory::instance().adopt({host.mutable_data(), new c10::Storage(host), release, c10::kCPU},
                                          host.nbytes(), device);
}

}  // namespace

at::Tensor sameViewOn(c10::Storage storage, c10::DispatchKey backend, const at::Tensor& model) {
    at::Tensor view =
        at::detail::make_tensor<c10::TensorImpl>(std::move(storage), c10::DispatchKeySet(backend), model.dtype());
    view.unsafeGetTensorImpl()->set_sizes_and_strides(model.sizes(), model.strides(), model.storage_offset());
    view._set_conj(model.is_conj());
    view._set_neg(model.is_neg());
    return view;
}

at::Tensor HostCall::toHost(const at::Tensor& tensor, bool written) {
    if (!tensor.defined() || !tensor.is_privateuseone()) return tensor;
    DeviceMemory::instance().access(tensor, written, m_work);
    if (Recording* recording = Recording::current(); recording != nullptr && written) recording->noteWrite(tensor);

    const c10::Storage& storage = tensor.storage();
    c10::Storage& host = m_counterparts[storage.unsafeGetStorageImpl()];
    if (!host) {
        host = resizableStorage(storage.nbytes(), {storage.mutable_data(), c10::kCPU}, c10::GetCPUAllocator());
        m_counterparts[host.unsafeGetStorageImpl()] = storage;
    }
    Loan& loan = m_loans[tensor.unsafeGetTensorImpl()];
    if (!loan.host.defined()) loan = {tensor, sameViewOn(host, c10::DispatchKey::CPU, tensor)};
    loan.written |= written;
    return loan.host;
}

void HostCall::keepResizes() {
    for (const auto& [key, loan] : m_loans) {
        const auto& [device, host, written] = loan;
        if (!written) continue;
        const c10::Storage& storage = device.storage();
        const bool moved = host.storage().data() != storage.data();
        if (moved) {
            storage.set_data_ptr_noswap(adopt(host.storage(), device.device()));
            storage.set_nbytes(host.storage().nbytes());
        }
        if (moved || device.sizes() != host.sizes() || device.strides() != host.strides()) {
            device.unsafeGetTensorImpl()->set_sizes_and_strides(host.sizes(), host.strides(), host.storage_offset());
            DeviceMemory::instance().access(device, /*writes=*/true, m_work);
        }
    }
}

at::Tensor HostCall::toDevice(const at::Tensor& result) {
    if (!result.defined()) return result;
    for (const auto& [key, loan] : m_loans) {
        if (loan.host.is_same(result)) return loan.device;
    }
    DeviceMemory& memory = DeviceMemory::instance();
    const c10::Storage& host = result.storage();
    c10::Storage& storage = m_counterparts[host.unsafeGetStorageImpl()];
    const bool isNew = !storage;
    if (isNew) storage = resizableStorage(host.nbytes(), adopt(host, m_work.stream.device()), &memory);
    at::Tensor tensor = sameViewOn(storage, c10::DispatchKey::PrivateUse1, result);
    if (Recording* recording = Recording::current(); recording != nullptr && isNew) recording->noteAllocation(tensor);
    memory.access(tensor, /*writes=*/true, m_work);
    return tensor;
}

}  // namespace danlu::test::simulator
