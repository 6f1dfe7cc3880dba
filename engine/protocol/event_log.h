#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <mutex>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/json.h"

namespace danlu {

/// The format of events.jsonl and of the job folder around it, as given in each `started` event.
inline constexpr int kJobFolderVersion = 1;

/// Adds "event" and "time" (seconds since 1970) to the object `fields`.
Json stampEvent(const std::string& name, Json fields);

/// Appends to events.jsonl. Safe to call from any thread.
class EventLog {
public:
    using Listener = std::function<void(const Json& event)>;

    EventLog(const fs::path& file, Listener listener);
    ~EventLog();
    EventLog(const EventLog&) = delete;
    EventLog& operator=(const EventLog&) = delete;

    /// A full disk loses the line, not the run.
    void write(const std::string& name, Json fields);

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
    std::vector<Json> readNew(std::int64_t mostBytes = std::numeric_limits<std::int64_t>::max());
    [[nodiscard]] std::int64_t offset() const { return m_offset; }

private:
    fs::path m_file;
    std::int64_t m_offset = 0;
};

}  // namespace danlu
