#include "app/host/local_job_link.h"

#include <algorithm>
#include <chrono>

#include "app/jobs/job_files.h"
#include "base/error.h"
#include "job/course/automatic.h"
#include "protocol/stored_job.h"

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

LocalJobLink::LocalJobLink(JobFolder folder, Listener listener)
    : m_folder(std::move(folder)), m_listener(std::move(listener)), m_events(m_folder.events()) {
    QObject::connect(&m_timer, &QTimer::timeout, &m_timer, [this] { refresh(); });
}

void LocalJobLink::refresh() {
    // The engine is looked at before the events: one that is gone by now has already written its last.
    const std::optional<Launch> last = lastLaunch(m_folder);
    const bool isAlive = (last && last->alive) || m_folder.isRunning();
    const bool hasSpoken = !last || last->eventBytes != sizeOfFile(m_folder.events());

    std::error_code ignored;
    JobNews news{.folderExists = fs::is_directory(m_folder.root(), ignored)};
    if (isAlive) news.engine = hasSpoken ? JobNews::Engine::Running : JobNews::Engine::Starting;
    news.commandsWait = isAlive && !fs::is_empty(m_folder.commands(), ignored);
    const std::int64_t offset = m_events.offset();
    news.events = m_events.readEvents(kSliceBytes);
    news.isBehind = m_events.offset() - offset >= kSliceBytes;

    // The engine rewrites job.toml before its first plan or a later rehearsal, and with new prompts before their
    // preview.
    constexpr auto kMayRewrite = &isAnyOf<RunStarted, PlanReport, Rehearsed, PreviewSaved, RunFinished>;
    if (std::exchange(m_owesSettings, false) || std::ranges::any_of(news.events, kMayRewrite))
        news.settings = readSettings();
    if (!isAlive && !hasSpoken && !news.isBehind && std::exchange(m_explainedLaunch, last->time) != last->time)
        news.launchFailure = failureOf(*last);

    m_timer.start(news.isBehind ? std::chrono::milliseconds(0) : (isAlive ? kActiveInterval : kIdleInterval));
    m_listener(news);
}

void LocalJobLink::launch() {
    launchTraining(m_folder);
    refresh();
}

void LocalJobLink::send(const Command& command) {
    m_folder.send(command);
}

void LocalJobLink::amend(const Json& values) {
    storeJob(m_folder, changedJob(m_folder, values));
    m_owesSettings = true;
    refresh();
}

Json LocalJobLink::readSettings() const try {
    return JobFile::read(m_folder.jobFile()).values();
} catch (const InputError&) {
    return Json::object();  // The events can still be shown, and a resume reports what is wrong.
}

Message LocalJobLink::failureOf(const Launch& launch) const {
    Message failure{"engine_died"};
    for (const TimedEvent& timed : EventReader(m_folder.engineLog(), launch.logBytes).readEvents(kSliceBytes)) {
        if (const auto* failed = std::get_if<RunFailed>(&timed.event)) failure = failed->message;
    }
    return failure;
}

}  // namespace danlu
