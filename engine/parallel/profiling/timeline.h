#pragma once

#include <c10/core/Device.h>

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace danlu {

enum class Activity : std::uint8_t {
    Compute,
    /// Waiting for other ranks, or for copies to and from RAM.
    Communication,
    /// Waiting for a batch.
    Data,
};

struct Interval {
    Activity activity = Activity::Compute;
    std::string name;
    /// In seconds of the steady clock.
    double start = 0;
    double seconds = 0;
};

/// Where one rank's time goes. On an accelerator the marks are events on the computing stream, so a wait counts only
/// for as long as the device had nothing else to do, and marking never makes the host wait.
class Timeline {
public:
    explicit Timeline(c10::Device device);
    ~Timeline();
    Timeline(const Timeline&) = delete;
    Timeline& operator=(const Timeline&) = delete;

    /// Runs `work`, and notes what this thread marks meanwhile: the waits, and with `detailed` the computing too.
    void record(bool detailed, const std::function<void()>& work);
    /// Hands over the intervals that the device has got through. The others come with a later call.
    std::vector<Interval> collect();

    /// Runs `work`, as an interval if this thread is being recorded. Within a wait, it only lends that its name.
    static void mark(Activity activity, std::string_view name, const std::function<void()>& work);

private:
    class Moment;
    struct Span {
        Interval interval;
        std::shared_ptr<const Moment> begin;
        /// Null until the work has returned.
        std::shared_ptr<const Moment> end;
    };

    c10::Device m_device;
    bool m_detailed = false;
    std::deque<Span> m_spans;
    Span* m_wait = nullptr;
    /// The last span that was handed over. A device measures only differences, and short ones more exactly.
    Span m_anchor;
};

}  // namespace danlu
