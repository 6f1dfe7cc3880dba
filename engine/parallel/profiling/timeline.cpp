#include "parallel/profiling/timeline.h"

#include <c10/core/DeviceGuard.h>
#include <c10/core/Event.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <c10/util/ScopeExit.h>

#include <chrono>
#include <optional>

#include "nn/placement.h"

namespace danlu {
namespace {

thread_local Timeline* currentTimeline = nullptr;

}  // namespace

/// A point in the work of the device's current stream.
class Timeline::Moment {
public:
    explicit Moment(c10::Device device) : m_device(device) {
        if (!isAccelerator(device)) return;
        m_event.emplace(device.type(), c10::EventFlag::BACKEND_DEFAULT);
        m_event->record(c10::impl::VirtualGuardImpl(device.type()).getStream(device));
    }
    ~Moment() {
        // As in streams.cpp: a thread that has chosen no device would be left with a context on the first GPU.
        const c10::DeviceGuard guard(m_device);
        m_event.reset();
    }
    Moment(const Moment&) = delete;
    Moment& operator=(const Moment&) = delete;

    [[nodiscard]] double hostSeconds() const { return m_hostTime.count(); }
    [[nodiscard]] bool hasPassed() const { return !m_event || m_event->query(); }
    [[nodiscard]] double secondsUntil(const Moment& later) const {
        return m_event ? m_event->elapsedTime(*later.m_event) / 1000 : later.hostSeconds() - hostSeconds();
    }

private:
    c10::Device m_device;
    std::chrono::duration<double> m_hostTime = std::chrono::steady_clock::now().time_since_epoch();
    std::optional<c10::Event> m_event;
};

Timeline::Timeline(c10::Device device) : m_device(device) {}

Timeline::~Timeline() = default;

void Timeline::record(bool detailed, const std::function<void()>& work) {
    m_detailed = detailed;
    currentTimeline = this;
    const auto stop = c10::make_scope_exit([this] {
        currentTimeline = nullptr;
        m_wait = nullptr;
        std::erase_if(m_spans, [](const Span& span) { return !span.end; });
    });
    work();
}

void Timeline::mark(Activity activity, std::string_view name, const std::function<void()>& work) {
    Timeline* const self = currentTimeline;
    if (self == nullptr || (activity == Activity::Compute && !self->m_detailed)) return work();
    if (self->m_wait != nullptr) {
        // Events here would land on the side stream.
        if (!name.empty()) self->m_wait->interval.name = name;
        return work();
    }
    Span& span = self->m_spans.emplace_back(
        Span{{activity, std::string(name)}, std::make_shared<const Moment>(self->m_device), nullptr});
    if (activity != Activity::Compute) self->m_wait = &span;
    work();
    self->m_wait = nullptr;
    span.end = std::make_shared<const Moment>(self->m_device);
}

std::vector<Interval> Timeline::collect() {
    std::vector<Interval> intervals;
    for (; !m_spans.empty() && m_spans.front().end->hasPassed(); m_spans.pop_front()) {
        Span& span = m_spans.front();
        span.interval.start = m_anchor.begin ? m_anchor.interval.start + m_anchor.begin->secondsUntil(*span.begin)
                                             : span.begin->hostSeconds();
        span.interval.seconds = span.begin->secondsUntil(*span.end);
        intervals.push_back(span.interval);
        m_anchor = std::move(span);
    }
    return intervals;
}

}  // namespace danlu
