#pragma once

#include <ATen/core/Tensor.h>

#include <unordered_map>

#include "streams.h"

namespace danlu::test::simulator {

/// A tensor with the model's type, shape and strides on this storage.
at::Tensor sameViewOn(c10::Storage storage, c10::DispatchKey backend, const at::Tensor& model);

/// Lends device tensors to one CPU kernel without copying them, and takes its results to the device.
class HostCall {
public:
    explicit HostCall(const Work& work) : m_work(work) {}

    /// A CPU tensor on the same memory. Throws if the work may race with another stream's.
    at::Tensor toHost(const at::Tensor& tensor, bool written);
    /// Passes on what the kernel did to the shape and storage of its `out` arguments.
    void keepResizes();
    at::Tensor toDevice(const at::Tensor& result);

private:
    struct Loan {
        at::Tensor device;
        at::Tensor host;
        bool written = false;
    };

    Work m_work;
    // Arguments that share a tensor or a storage do so on the host too, since kernels test for both.
    std::unordered_map<const c10::TensorImpl*, Loan> m_loans;
    std::unordered_map<const c10::StorageImpl*, c10::Storage> m_counterparts;  ///< In both directions.
};

}  // namespace danlu::test::simulator
