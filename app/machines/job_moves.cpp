#include "app/machines/job_moves.h"

#include <algorithm>

#include "app/jobs/job_files.h"
#include "app/jobs/submission.h"
#include "base/error.h"
#include "remote/mirror/journal.h"

namespace danlu {
namespace {

constexpr std::chrono::milliseconds kMoveInterval{200};
constexpr int kMostMoveRefusals = 25;

/// A job is settled also when a file was refused or given up, or when the user has deleted it here.
bool hasAllThatItNeeds(const JobMonitor& job) {
    const auto tellsOfGap = [](const Message& warning) {
        return warning.code == "remote.refused" || warning.code == "remote.arrived_damaged" ||
               warning.code == "remote.state_left_there";
    };
    const JobProgress& progress = job.progress();
    return std::ranges::none_of(progress.warnings, tellsOfGap) && !remote::lacksItsResult(job.folder()) &&
           (progress.savedStep == 0 || canResumeFrom(job.folder().checkpoint(progress.savedStep).root()));
}

}  // namespace

JobMoves::JobMoves(Machines& machines, JobHistory& history, JobQueue& queue, ModelLibrary& library)
    : m_machines(machines), m_history(history), m_queue(queue), m_library(library) {
    connect(&m_timer, &QTimer::timeout, this, &JobMoves::advanceAll);
}

void JobMoves::start(const fs::path& folder, const Order& order) {
    const std::shared_ptr<JobMonitor> job = m_history.open(folder);
    const bool wasUnderWay = m_moves.contains(folder) && m_moves.at(folder)->resumes;
    const bool resumes = wasUnderWay || m_history.recordOf(folder).ticket > 0 ||
                         (isActive(job->status()) && job->status() != JobStatus::Stopping);
    m_queue.withdraw(folder);
    if (order.machine.isEmpty()) m_library.refresh();
    m_failures.erase(folder);
    m_moves[folder] = std::make_shared<Move>(Move{order, job, resumes});
    m_timer.start(kMoveInterval);
    Q_EMIT changed();
}

void JobMoves::cancel(const fs::path& folder) {
    if (m_moves.erase(folder) + m_failures.erase(folder) > 0) Q_EMIT changed();
}

const JobMoves::Order* JobMoves::orderFor(const fs::path& folder) const {
    const auto found = m_moves.find(folder);
    return found == m_moves.end() ? nullptr : &found->second->order;
}

std::optional<Message> JobMoves::failureOf(const fs::path& folder) const {
    return m_failures.contains(folder) ? std::optional(m_failures.at(folder)) : std::nullopt;
}

void JobMoves::advanceAll() {
    // It goes through a copy, since a signal may lead to another move.
    for (const auto& [folder, move] : std::map(m_moves)) {
        try {
            if (advance(*move)) cancel(folder);
        } catch (const Error& error) {
            if (error.message().code == "job_running" && ++move->refusals < kMostMoveRefusals) continue;
            m_moves.erase(folder);
            m_failures[folder] = error.message();
            Q_EMIT changed();
        }
    }
    if (m_moves.empty()) m_timer.stop();
}

bool JobMoves::advance(Move& move) {
    JobMonitor& job = *move.job;
    job.poll();
    if (move.order.waits) {
        // An engine that is only starting here would drop the command.
        const bool canStop =
            job.status() == JobStatus::Running || (job.status() == JobStatus::Starting && job.remote());
        if (canStop && std::exchange(move.askedIn, job.status()) != job.status()) job.send({Command::Kind::Stop});
        if (isActive(job.status()) || job.status() == JobStatus::Loading || !job.isSettled()) return false;
    }
    if (move.order.machine.isEmpty() && m_library.isScanning()) return false;
    handOver(move);
    if (move.resumes && job.status() != JobStatus::Finished && !job.hasLostItsCheckpoints())
        m_queue.submit(job.folder().root());
    return true;
}

void JobMoves::handOver(const Move& move) {
    JobMonitor& job = *move.job;
    const JobFolder& folder = job.folder();
    ListedMachine* former = job.machine();
    const std::optional<remote::JobRecord> leftBehind = former != nullptr ? remote::recordOf(folder) : std::nullopt;
    const bool isWhole = hasAllThatItNeeds(job);
    if (move.order.machine.isEmpty()) {
        remote::bringHome(folder);
    } else if (const ListedMachine* next = m_machines.find(move.order.machine)) {
        remote::assignMachine(folder, next->id().toStdString(), next->name().toStdString());
    } else {
        throw InputError("machine_gone");
    }
    Submission submission = readSubmission(folder);
    submission.secondsElsewhere = job.progress().elapsed;
    // Another machine downloads what it needs by itself.
    submission.downloads = move.order.machine.isEmpty() ? downloadsFor(job) : std::vector<std::string>();
    submission.downloadsEnd = eventTime() + m_library.secondsToDownload(submission.downloads);
    writeSubmission(folder, submission);
    job.poll();
    // They name the cards and the RAM of the machine that it leaves.
    job.amend({{"parallel.devices", nullptr}, {"parallel.host_memory", nullptr}});
    if (!leftBehind || !move.order.cleansUp || !move.order.waits) return;
    const auto tell = [this, root = folder.root()](const std::optional<Message>& failure) {
        if (!failure) return;
        m_failures[root] = {"move_left_files", {{"reason", *failure}}};
        Q_EMIT changed();
    };
    if (isWhole) return former->host().removeJob(*leftBehind, this, tell);
    // Later, since the move's end forgets its failures.
    QTimer::singleShot(0, this, [tell] { tell(Message{"move_lacks_files"}); });
}

std::vector<std::string> JobMoves::downloadsFor(const JobMonitor& job) const {
    std::vector<std::string> names;
    for (const char* key : {"model.path", "preview.turbo"}) {
        const ReleaseInfo* release = m_library.findRelease(job.setting(key).path());
        if (release != nullptr && !release->downloaded) names.push_back(release->name);
    }
    return names;
}

}  // namespace danlu
