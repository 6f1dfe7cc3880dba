#pragma once

#include <c10/core/Device.h>

#include <functional>

namespace danlu {

/// 86 for sm_86. For a device that is no GPU, that of this thread's ImaginedGpu, or else 0.
int computeCapabilityOf(c10::Device device);

/// While it lives, this thread's operations divide their work and take workspaces as they would on such a GPU. That is
/// how a dry run comes to count them.
class ImaginedGpu {
public:
    explicit ImaginedGpu(int computeCapability);
    ~ImaginedGpu();
    ImaginedGpu(const ImaginedGpu&) = delete;
    ImaginedGpu& operator=(const ImaginedGpu&) = delete;

private:
    int m_previous;
};

/// Waits for all of the device's streams.
void synchronise(c10::Device device);

/// How long the device takes for `work`, over some hundredths of a second and after a first run that does not count.
double secondsFor(c10::Device device, const std::function<void()>& work);

}  // namespace danlu
