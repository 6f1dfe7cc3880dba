#include "app/host/local_job_link.h"

#include "app/host/launch.h"
#include "app/jobs/job_files.h"
#include "job/course/automatic.h"
#include "protocol/stored_job.h"
#include "remote/launch_record.h"

namespace danlu {

LocalJobLink::LocalJobLink(JobFolder folder, Listener listener)
    : m_folder(std::move(folder)), m_listener(std::move(listener)), m_reader(m_folder) {
    QObject::connect(&m_timer, &QTimer::timeout, &m_timer, [this] { refresh(); });
}

void LocalJobLink::refresh() {
    // The engine is looked at before the events: one that is gone by now has already written its last.
    const std::optional<remote::LaunchRecord> last = remote::LaunchRecord::of(m_folder);
    const bool isAlive = (last && last->alive) || m_folder.isRunning();
    // A run that began and ended between two looks is told as starting first, or nobody would hear of its end.
    const bool isNewLaunch = last && m_knownLaunch.value_or(last->time) != last->time;
    if (last || holdsJob(m_folder.root())) m_knownLaunch = last ? last->time : 0;
    if (isNewLaunch && !isAlive && m_reader.eventBytesRead() <= last->eventBytes)
        m_listener({.engine = JobNews::Engine::Starting});

    JobNews news = m_reader.read();
    // This comes after the events, since news that say Starting must not also carry the run's end.
    const bool hasSpoken = !last || last->hasSpoken(m_folder);
    if (isAlive) news.engine = hasSpoken ? JobNews::Engine::Running : JobNews::Engine::Starting;
    news.commandsWait = isAlive && m_reader.holdsCommands();
    if (!isAlive && !hasSpoken && !news.isBehind && std::exchange(m_explainedLaunch, last->time) != last->time)
        news.launchFailure = last->failure(m_folder);

    m_timer.start(FolderReader::pauseAfter(news));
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
    m_reader.noteNewSettings();
    refresh();
}

}  // namespace danlu
