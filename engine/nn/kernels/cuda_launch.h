#pragma once

#include <c10/core/Device.h>

#include <string>

#include "nn/kernels/call.h"

namespace danlu::kernels {

/// The kernels' machine code for a compute capability such as 86. Needs no GPU. Throws with the compiler's log.
std::string compileForCuda(int capability);
/// The mangled name of a kernel in that code.
std::string cudaEntryName(Kernel kernel);

/// Queues the call on the device's current stream. The first call for each kind of GPU compiles the kernels.
void launchOnCuda(const Call& call, long long teams, c10::Device device);

}  // namespace danlu::kernels
