#include "app/host/folder_reader.h"

#include <algorithm>

#include "base/error.h"
#include "job/job_file.h"

namespace danlu {
namespace {

constexpr std::chrono::milliseconds kActiveInterval{250};
constexpr std::chrono::milliseconds kIdleInterval{1500};
/// Takes a few milliseconds to read.
constexpr std::int64_t kSliceBytes = 96 << 10;

template <class... Events>
bool isAnyOf(const TimedEvent& timed) {
    return (std::holds_alternative<Events>(timed.event) || ...);
}

}  // namespace

JobNews FolderReader::read() {
    std::error_code ignored;
    JobNews news{.folderExists = fs::is_directory(m_folder.root(), ignored)};
    const std::int64_t offset = m_events.offset();
    news.events = m_events.readEvents(kSliceBytes);
    news.isBehind = m_events.offset() - offset >= kSliceBytes;

    // The engine rewrites job.toml before its first plan or a later rehearsal, and with new prompts before their
    // preview.
    constexpr auto kMayRewrite = &isAnyOf<RunStarted, PlanReport, Rehearsed, PreviewSaved, RunFinished>;
    if (std::exchange(m_owesSettings, false) || std::ranges::any_of(news.events, kMayRewrite))
        news.settings = readSettings();
    return news;
}

bool FolderReader::holdsCommands() const {
    std::error_code absent;
    return !fs::is_empty(m_folder.commands(), absent) && !absent;
}

std::chrono::milliseconds FolderReader::pauseAfter(const JobNews& news) {
    if (news.isBehind) return {};
    const bool isActive = news.engine != JobNews::Engine::Absent || (news.remote && !news.remote->isSettled);
    return isActive ? kActiveInterval : kIdleInterval;
}

Json FolderReader::readSettings() const try {
    return JobFile::read(m_folder.jobFile()).values();
} catch (const InputError&) {
    return Json::object();  // The events can still be shown, and a resume reports what is wrong.
}

}  // namespace danlu
