#pragma once

#include <c10/core/Device.h>

#include <string>

#include "nn/kernels/cuda_form.h"

namespace danlu::kernels {

CudaForm cudaFormOf(const Call& call);

/// A form's machine code for a compute capability such as 86. Needs no GPU. Throws with the compiler's log.
std::string compileForCuda(const CudaForm& form, int capability);

/// Queues the call on the device's current stream. The first call of each form, on each kind of GPU, compiles it.
void launchOnCuda(const Call& call, long long teams, c10::Device device);

}  // namespace danlu::kernels
