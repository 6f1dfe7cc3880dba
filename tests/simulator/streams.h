#pragma once

#include <c10/core/Stream.h>

#include <array>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "simulator.h"

namespace danlu::test::simulator {

/// The default stream and, as in CUDA, a pool of 32.
inline constexpr int kStreamsPerDevice = 33;
inline constexpr int kStreamCount = kDeviceCount * kStreamsPerDevice;

/// For each stream of each device, how many of its operations come before some point.
using Clock = std::array<std::uint32_t, kStreamCount>;

/// One operation's place in its stream.
struct Work {
    c10::Stream stream;
    std::uint32_t number = 0;
    std::string_view name;
};

/// What is known to come before what. Safe to call from any thread.
class Streams {
public:
    static Streams& instance();
    static int indexOf(c10::Stream stream);

    Work enqueue(c10::Stream stream, std::string_view name);
    /// What an event recorded now would stand for.
    [[nodiscard]] Clock position(c10::Stream stream) const;
    void wait(c10::Stream stream, const Clock& event);
    /// The host has seen this point pass. Threads order each other unseen, so what one has seen counts for all.
    void finish(const Clock& point);

    [[nodiscard]] bool isFinished(const Work& work) const;
    /// Whether `work` must end before anything now added to `stream` starts.
    [[nodiscard]] bool precedes(const Work& work, c10::Stream stream) const;

private:
    mutable std::mutex m_mutex;
    std::array<Clock, kStreamCount> m_clocks{};
    Clock m_finished{};
};

/// This thread's stream on the device.
c10::Stream currentStream(c10::Device device);
/// Blocks the host until the stream is empty, and counts that.
void waitOnHost(c10::Stream stream);
void countHostWait(c10::Device device);
void countPageableCopy();

}  // namespace danlu::test::simulator
