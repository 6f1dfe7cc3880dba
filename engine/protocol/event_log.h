#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <mutex>
#include <string>
#include <vector>

#include "base/files.h"
#include "protocol/events.h"

namespace danlu {

/// Appends to events.jsonl. Safe to call from any thread.
class EventLog {
public:
    /// It is given the line as it was written. parseEvent gives the typed event back.
    using Listener = std::function<void(const Json& event)>;

    EventLog(const fs::path& file, Listener listener);
    ~EventLog();
    EventLog(const EventLog&) = delete;
    EventLog& operator=(const EventLog&) = delete;

    /// A full disk loses the line, not the run.
    void write(JobEvent event);

private:
    std::mutex m_mutex;
    Listener m_listener;
    int m_descriptor = -1;
    bool m_insideLine = false;
};

/// Follows events.jsonl while it grows.
class EventReader {
public:
    explicit EventReader(fs::path file, std::int64_t offset = 0) : m_file(std::move(file)), m_offset(offset) {}

    /// The events written since the last call. A half-written line waits for its end; a damaged one is skipped.
    /// It stops after the line that reaches `mostBytes`.
    std::vector<TimedEvent> readEvents(std::int64_t mostBytes = std::numeric_limits<std::int64_t>::max());
    /// The same as they were written, with the events and keys that this release does not know.
    std::vector<Json> readNew(std::int64_t mostBytes = std::numeric_limits<std::int64_t>::max());
    [[nodiscard]] std::int64_t offset() const { return m_offset; }

private:
    fs::path m_file;
    std::int64_t m_offset = 0;
};

/// Reads the whole log, a slice at a time.
void forEachEvent(const fs::path& file, const std::function<void(const TimedEvent&)>& visit);

template <class Event>
std::optional<Event> lastEventIn(const fs::path& file) {
    std::optional<Event> last;
    forEachEvent(file, [&](const TimedEvent& timed) {
        if (const auto* event = std::get_if<Event>(&timed.event)) last = *event;
    });
    return last;
}

}  // namespace danlu
