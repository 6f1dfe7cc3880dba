#include "parallel/streams.h"

#include <c10/core/DeviceGuard.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "nn/placement.h"
#include "parallel/profiling/timeline.h"

namespace danlu {
namespace {

c10::Stream currentStream(c10::Device device) {
    return c10::impl::VirtualGuardImpl(device.type()).getStream(device);
}

std::shared_ptr<c10::Event> newEvent(c10::Device device) {
    const auto destroy = [device](c10::Event* event) {
        // Without the guard, a thread that has chosen no device is left with a CUDA context on the first GPU.
        const c10::DeviceGuard guard(device);
        delete event;
    };
    return {new c10::Event(device.type()), destroy};
}

}  // namespace

Fence Fence::here(c10::Device device) {
    Fence fence;
    if (isAccelerator(device)) {
        fence.m_event = newEvent(device);
        fence.m_event->record(currentStream(device));
    }
    return fence;
}

void Fence::wait(c10::Device device) const {
    if (m_event) Timeline::mark(Activity::Communication, {}, [&] { m_event->block(currentStream(device)); });
}

void Fence::waitOnHost() const {
    if (m_event) Timeline::mark(Activity::Communication, {}, [&] { m_event->synchronize(); });
}

SideStream::SideStream(c10::Device device) : m_device(device), m_stream(newStream(device)) {}

Fence SideStream::run(const std::function<void()>& work) const {
    Fence done;
    Timeline::mark(Activity::Communication, {}, [&] {
        const Fence queuedSoFar = Fence::here(m_device);
        const c10::OptionalStreamGuard guard(m_stream);
        queuedSoFar.wait(m_device);
        work();
        done = Fence::here(m_device);
    });
    return done;
}

std::optional<c10::Stream> newStream(c10::Device device) {
    if (!isAccelerator(device)) return std::nullopt;
    // The pool's first use asks the current device for its stream priorities, which would put a context on it.
    const c10::DeviceGuard guard(device);
    return c10::impl::VirtualGuardImpl(device.type()).getStreamFromGlobalPool(device);
}

}  // namespace danlu
