#pragma once

#include <c10/core/Event.h>
#include <c10/core/Stream.h>

#include <functional>
#include <memory>
#include <optional>

// Stream ordering
//
// A rank computes on one stream, and gathers, reduces and offloads on a side stream. Work on the side stream starts
// after everything that the rank had queued before it, so it may overwrite a buffer that earlier units read. In the
// other direction nothing is implicit: the rank waits for the returned Fence before it reads, reuses or frees what the
// side stream touches. On the CPU, work runs at once and fences are empty.

namespace danlu {

/// A point in a stream's work.
class Fence {
public:
    /// Marks what has been queued on the device's current stream.
    static Fence here(c10::Device device);

    /// Holds the device's current stream back until the point is reached. The host does not wait.
    void wait(c10::Device device) const;
    void waitOnHost() const;

private:
    std::shared_ptr<c10::Event> m_event;
};

class SideStream {
public:
    explicit SideStream(c10::Device device);

    [[nodiscard]] Fence run(const std::function<void()>& work) const;

private:
    c10::Device m_device;
    std::optional<c10::Stream> m_stream;
};

/// A stream that does not synchronise with the device's default one; none on the CPU.
std::optional<c10::Stream> newStream(c10::Device device);

}  // namespace danlu
