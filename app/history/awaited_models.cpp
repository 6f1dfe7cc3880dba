#include "app/history/awaited_models.h"

#include <algorithm>
#include <cmath>

#include "app/jobs/submission.h"
#include "base/error.h"
#include "protocol/events.h"

namespace danlu {
namespace {

/// A network that is down for a few minutes should not cost the night.
constexpr int kMostDownloadAttempts = 6;

std::map<std::string, std::vector<fs::path>> jobsByAwaitedModel(const JobQueue& queue) {
    std::map<std::string, std::vector<fs::path>> jobs;
    for (const JobRecord& record : queue.waiting()) {
        const Submission submission = readSubmission(JobFolder(record.folder));
        for (const std::string& name : submission.downloads) jobs[name].push_back(record.folder);
    }
    return jobs;
}

}  // namespace

AwaitedModels::AwaitedModels(JobQueue& queue, ModelLibrary& library, std::chrono::milliseconds retryPause)
    : m_queue(queue), m_library(library), m_retryPause(retryPause), m_lock(dataFolder() / "downloads.lock") {
    connect(&library, &ModelLibrary::downloaded, this, &AwaitedModels::release);
    connect(&queue, &JobQueue::submitted, this, &AwaitedModels::fetch);
    connect(&m_timer, &QTimer::timeout, this, &AwaitedModels::fetch);
    m_timer.start(std::chrono::seconds(1));
}

void AwaitedModels::fetch() {
    const std::map<std::string, std::vector<fs::path>> awaited = jobsByAwaitedModel(m_queue);
    std::erase_if(m_attempts, [&](const auto& entry) { return !awaited.contains(entry.first); });
    if (awaited.empty() && m_library.transfers().empty()) return m_lock.unlock();
    // It is also held for a download that no job waits for yet, so that no other process begins the same.
    if (!m_lock.tryLock()) return;
    for (const auto& [name, jobs] : awaited) fetchOne(name, jobs);
    forecastDownloads();
}

void AwaitedModels::forecastDownloads() const {
    constexpr double kNoticeableSeconds = 60;
    const std::vector<ModelLibrary::Transfer>& transfers = m_library.transfers();
    if (transfers.empty() || transfers.front().bytesPerSecond < 1) return;
    for (const JobRecord& record : m_queue.waiting()) {
        const JobFolder folder(record.folder);
        Submission submission = readSubmission(folder);
        const double seconds = m_library.secondsToDownload(submission.downloads);
        if (seconds == 0 || std::abs(eventTime() + seconds - submission.downloadsEnd) < kNoticeableSeconds) continue;
        submission.downloadsEnd = eventTime() + seconds;
        try {
            writeSubmission(folder, submission);
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): only the predicted times are off.
        }
    }
}

void AwaitedModels::fetchOne(const std::string& name, const std::vector<fs::path>& jobs) {
    Attempts& attempts = m_attempts[name];
    if (attempts.count > 0) {
        // Without a failure it is under way, or the user has paused it.
        const std::optional<Message> failure = m_library.failureOf(name);
        if (!failure) return;
        if (attempts.count >= kMostDownloadAttempts) {
            for (const fs::path& job : jobs) m_queue.turnAway(job, *failure);
            return;
        }
        if (!attempts.next) attempts.next = QDeadlineTimer(m_retryPause);
        if (!attempts.next->hasExpired()) return;
    }
    attempts = {.count = attempts.count + 1};
    m_library.download(name);
}

void AwaitedModels::release(const std::string& name) {
    for (const JobRecord& record : m_queue.waiting()) {
        const JobFolder folder(record.folder);
        Submission submission = readSubmission(folder);
        if (std::erase(submission.downloads, name) == 0) continue;
        try {
            writeSubmission(folder, submission);
        } catch (const Error& error) {
            m_queue.turnAway(record.folder, error.message());
        }
    }
}

}  // namespace danlu
