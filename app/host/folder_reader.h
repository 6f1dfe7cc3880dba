#pragma once

#include <chrono>

#include "app/host/job_link.h"
#include "protocol/event_log.h"

namespace danlu {

/// Reads what is new in a job folder of this computer, whether an engine writes it or a mirror.
class FolderReader {
public:
    explicit FolderReader(JobFolder folder) : m_folder(std::move(folder)), m_events(m_folder.events()) {}

    /// The next slice of events, and the settings if they may have changed. The rest of the news is the caller's.
    JobNews read();
    void noteNewSettings() { m_owesSettings = true; }
    [[nodiscard]] bool holdsCommands() const;
    [[nodiscard]] std::int64_t eventBytesRead() const { return m_events.offset(); }

    /// How long to wait before reading again.
    static std::chrono::milliseconds pauseAfter(const JobNews& news);

private:
    [[nodiscard]] Json readSettings() const;

    JobFolder m_folder;
    EventReader m_events;
    bool m_owesSettings = true;
};

}  // namespace danlu
