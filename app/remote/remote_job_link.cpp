#include "app/remote/remote_job_link.h"

#include <algorithm>

#include "app/host/launch.h"
#include "app/jobs/job_files.h"
#include "app/preferences/preferences.h"
#include "base/error.h"
#include "job/safekeeping.h"
#include "remote/mirror/luggage.h"
#include "remote/mirror/mirror.h"
#include "remote/mirror/vetting.h"
#include "remote/wire/file_bytes.h"

namespace danlu {
namespace {

/// A connection that is just being made is no silence yet.
constexpr double kShortestSilenceSeconds = 5;

}  // namespace

RemoteJobLink::RemoteJobLink(ServerSession& session, JobFolder folder, Listener listener)
    : m_session(session), m_folder(std::move(folder)), m_listener(std::move(listener)), m_reader(m_folder) {
    QObject::connect(&m_timer, &QTimer::timeout, &m_timer, [this] { refresh(); });
    QObject::connect(&m_session, &ServerSession::stateChanged, &m_timer, [this] {
        m_nextMirror = QDeadlineTimer(0);
        if (m_timer.isActive()) m_timer.start(0);
    });
}

std::optional<remote::JobRecord> RemoteJobLink::ownRecord() const try {
    std::optional<remote::JobRecord> record = remote::recordOf(m_folder);
    if (record && record->machine != m_session.machine().id.toStdString()) record.reset();
    return record;
} catch (const InputError&) {
    return std::nullopt;  // A launch says what is wrong with it.
}

void RemoteJobLink::keepMirrored() {
    const std::optional<remote::JobRecord> record = ownRecord();
    if (!record || (m_mirror && !m_mirror->isDone()) || m_folder.isRunning()) return;
    m_session.connectWhenDue();
    const std::shared_ptr<remote::Client> client = m_session.client();
    if (!client || !m_nextMirror.hasExpired()) return;
    m_nextMirror = QDeadlineTimer(std::chrono::seconds(2));
    const remote::MirrorOrder order{
        m_folder, *record, m_session.machine().hubAccess(),
        remote::JobLister{engineProgram(), m_folder, Preferences().edition().toStdString()}};
    m_mirror =
        m_session.start([client, order](const std::stop_token& stop) { remote::mirrorJob(*client, order, stop); });
}

void RemoteJobLink::refresh() {
    // The mirror writes these in the opposite order, so a run that is over by now has all of its events here.
    const bool isSettled = remote::isSettled(m_folder);
    const std::optional<remote::LaunchRequest> request = remote::LaunchRequest::of(m_folder);
    const remote::LinkStatus status = remote::LinkStatus::of(m_folder);
    const bool isAlive = !isSettled && (request || status.isAlive);
    if (const std::int64_t stamp = remote::modifiedAt(m_folder.jobFile());
        std::exchange(m_settingsStamp, stamp) != stamp)
        m_reader.noteNewSettings();

    JobNews news = m_reader.read();
    // This comes after the events, since news that say Starting must not also carry the run's failure.
    const bool hasSpoken = sizeOfFile(m_folder.events()) != (request ? request->eventBytes : status.startBytes);
    if (isAlive) news.engine = hasSpoken ? JobNews::Engine::Running : JobNews::Engine::Starting;
    news.commandsWait = isAlive && (m_reader.holdsCommands() || status.commandsWait);
    RemoteNews& link = news.remote.emplace(RemoteNews{.problem = status.problem, .isSettled = isSettled});
    link.isPausing = isAlive && nameIsTaken(remote::LinkFiles(m_folder).pauseRequest());
    if (isSettled) {
        link.problem.reset();
    } else if (m_folder.isRunning()) {
        link.transfer = status.progress.transfer;
        link.doneBytes = status.progress.doneBytes;
        link.totalBytes = status.progress.totalBytes;
    } else if (m_session.state() != RemoteHost::State::Connected) {
        const double since = std::max(status.heardAt, request ? request->time : 0.0);
        if (m_session.problem()) link.problem = m_session.problem();
        if (since > 0 && (m_session.problem() || eventTime() - since > kShortestSilenceSeconds))
            link.silentSince = since;
    }

    m_timer.start(FolderReader::pauseAfter(news));
    if (!isSettled) keepMirrored();
    m_listener(news);
}

void RemoteJobLink::launch() {
    if (!remote::recordOf(m_folder) || !ownRecord()) throw InputError("remote.other_machine");
    if (remote::LaunchRequest::of(m_folder) ||
        (!remote::isSettled(m_folder) && remote::LinkStatus::of(m_folder).isAlive))
        throw InputError("job_running", {{"path", m_folder.root()}});
    remote::LaunchRequest::make(m_folder);
    m_nextMirror = QDeadlineTimer(0);
    if (!m_folder.isRunning()) m_session.connectNow();
    refresh();
}

void RemoteJobLink::send(const Command& command) {
    // The command is also for an engine that has been started a moment ago.
    m_folder.send(command);
    if (command.kind == Command::Kind::Stop) {
        remote::LaunchRequest::withdraw(m_folder);
        if (!remote::isSettled(m_folder)) remote::openForWriting(remote::LinkFiles(m_folder).pauseRequest());
    }
    if (!m_folder.isRunning() && !remote::isSettled(m_folder)) m_session.connectNow();
}

void RemoteJobLink::amend(const Json& values) {
    if (!ownRecord()) throw InputError("remote.other_machine");
    remote::amendSettings(m_folder, values);
    m_reader.noteNewSettings();
    refresh();
}

}  // namespace danlu
