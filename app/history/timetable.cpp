#include "app/history/timetable.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "job/course/time_limit.h"

namespace danlu {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

std::optional<double> secondsToRun(const JobMonitor& job, const Submission& submission) {
    const JobProgress& progress = job.progress();
    if (const std::optional<double> measured = progress.secondsLeft()) return measured;
    if (const std::optional<double> pace = progress.secondsPerStep(); pace && progress.step < progress.totalSteps)
        return *pace * (progress.totalSteps - progress.step);
    if (submission.seconds <= 0 || !progress.loss.empty()) return std::nullopt;
    return submission.seconds;
}

/// A job that is held to a time shortens itself. `share` is as JobQueue::shareOfTime gives it.
void holdToItsLimit(Booking& booking, const JobMonitor& job, double startsIn, double share) try {
    TimeLimit limit = TimeLimit::among(job.settings());
    const double start = eventTime() + startsIn;
    if (limit.deadline > start) {
        limit.deadline = std::lerp(start, limit.deadline.value(), share);
    } else if (std::exchange(limit.deadline, std::nullopt)) {
        // As in the engine, only a job that has begun goes on.
        booking.comesTooLate = job.progress().loss.empty() && !isActive(job.status());
    }
    if (const std::optional<double> left = booking.comesTooLate ? 0 : limit.left(job.progress().elapsed, start))
        booking.seconds = std::clamp(*left, 0.0, booking.seconds.value_or(kNever));
} catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the engine will say what is wrong with the limit.
}

}  // namespace

Timetable::Timetable(JobHistory& history, const JobQueue& queue) : m_queue(queue) {
    std::vector<JobRecord> records;
    std::ranges::copy_if(history.records() | std::views::reverse, std::back_inserter(records), isActive,
                         &JobRecord::status);
    std::ranges::copy_if(queue.waiting(), std::back_inserter(records), std::not_fn(isActive), &JobRecord::status);
    // By group, how much longer than its forecast a sweep's running job takes. The others will be as far off.
    std::map<std::string, double> misses;
    for (const JobRecord& record : records) {
        const std::shared_ptr<JobMonitor> job = history.open(record.folder);
        Booking booking{.record = record, .submission = readSubmission(job->folder()), .placement = job->placement()};
        const Submission& submission = booking.submission;
        const JobProgress& progress = job->progress();
        booking.seconds = secondsToRun(*job, submission);
        if (const auto left = progress.secondsLeft(); left && !submission.group.empty() && submission.seconds > 0) {
            // One that has been shortened is no quicker for that.
            const double miss = (progress.elapsed + *left) / submission.seconds;
            misses[submission.group] = job->settings().contains("train.finish_by") ? std::max(1.0, miss) : miss;
        } else if (booking.seconds && progress.loss.empty() && misses.contains(submission.group)) {
            *booking.seconds *= misses.at(submission.group);
        }
        booking.isHeldBack = !isActive(record.status) && isHeldBack(*job);
        const std::optional<double> startsIn = secondsUntilStart(booking);
        const double wait = startsIn.value_or(0);
        holdToItsLimit(booking, *job, wait, queue.shareOfTime(*job));
        if (startsIn && booking.seconds) booking.endsIn = wait + *booking.seconds;
        m_bookings.push_back(std::move(booking));
    }
}

std::optional<double> Timetable::secondsUntilStart(Booking& booking) const {
    if (isActive(booking.record.status)) return 0;
    const Booking* ahead = lastOn(booking.placement, booking.isHeldBack);
    if (ahead != nullptr) booking.after = ahead->record.title();
    const std::optional<double> turn = ahead != nullptr ? ahead->endsIn : 0;
    if (!turn || booking.record.status == JobStatus::Missing) return std::nullopt;
    if (!booking.isHeldBack) return turn;
    // A download that is overdue has been paused or has failed, and a preparation has no forecast.
    constexpr double kGraceSeconds = 120;
    const double download = booking.submission.downloadsEnd - eventTime();
    if (booking.submission.downloads.empty() || download < -kGraceSeconds) return std::nullopt;
    return std::max(*turn, download);
}

const Booking* Timetable::find(const fs::path& folder) const {
    const auto found = std::ranges::find(m_bookings, folder, [](const Booking& each) { return each.record.folder; });
    return found == m_bookings.end() ? nullptr : &*found;
}

const Booking* Timetable::lastOn(const Placement& placement, bool isHeld) const {
    const Booking* last = nullptr;
    for (const Booking& booking : m_bookings) {
        // The queue lets others pass a job that cannot start.
        const bool isPassed = (booking.isHeldBack && !isHeld) || booking.record.status == JobStatus::Missing;
        if (isPassed || !m_queue.anyShares({booking.placement}, placement)) continue;
        if (last == nullptr || booking.endsIn.value_or(kNever) >= last->endsIn.value_or(kNever)) last = &booking;
    }
    return last;
}

std::optional<double> Timetable::waitFor(const Placement& placement, bool isHeld) const {
    const Booking* last = lastOn(placement, isHeld);
    return last != nullptr ? last->endsIn : 0;
}

std::optional<double> Timetable::endOfGroup(const std::string& group) const {
    std::optional<double> end;
    for (const Booking& booking : m_bookings) {
        if (group.empty() || booking.submission.group != group) continue;
        if (!booking.endsIn) return std::nullopt;
        end = std::max(end, booking.endsIn);
    }
    return end;
}

std::vector<fs::path> jobsOfGroup(const JobHistory& history, const std::string& group) {
    std::vector<fs::path> folders;
    if (group.empty()) return folders;
    for (const JobRecord& record : history.records() | std::views::reverse) {
        if (readSubmission(JobFolder(record.folder)).group == group) folders.push_back(record.folder);
    }
    return folders;
}

}  // namespace danlu
