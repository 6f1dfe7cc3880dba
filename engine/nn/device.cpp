#include "nn/device.h"

#include <ATen/cuda/CUDAContextLight.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <chrono>

#include "nn/placement.h"

namespace danlu {
namespace {

thread_local int imaginedCapability = 0;

}  // namespace

int computeCapabilityOf(c10::Device device) {
    if (!device.is_cuda()) return imaginedCapability;
    const cudaDeviceProp* properties = at::cuda::getDeviceProperties(device.index());
    return 10 * properties->major + properties->minor;
}

ImaginedGpu::ImaginedGpu(int computeCapability) : m_previous(std::exchange(imaginedCapability, computeCapability)) {}

ImaginedGpu::~ImaginedGpu() {
    imaginedCapability = m_previous;
}

void synchronise(c10::Device device) {
    if (isAccelerator(device)) c10::impl::VirtualGuardImpl(device.type()).synchronizeDevice(device.index());
}

double secondsFor(c10::Device device, const std::function<void()>& work) {
    constexpr double kLongEnough = 0.04;
    work();
    for (int repeats = 1;; repeats *= 2) {
        synchronise(device);
        const auto begin = std::chrono::steady_clock::now();
        for (int i = 0; i < repeats; ++i) work();
        synchronise(device);
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - begin;
        if (elapsed.count() >= kLongEnough) return elapsed.count() / repeats;
    }
}

}  // namespace danlu
