#include "app/history/timetable.h"

#include <algorithm>
#include <limits>
#include <ranges>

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

/// A job that is held to a time shortens itself.
std::optional<double> withinItsLimit(const JobMonitor& job, std::optional<double> seconds, double startsIn) try {
    JobFile limits;
    for (const char* key : {"train.hours", "train.finish_by"}) {
        if (job.settings().contains(key)) limits.set(key, job.settings().at(key));
    }
    TimeLimit limit = TimeLimit::from(limits);
    const double start = eventTime() + startsIn;
    // As in the engine, a deadline that has passed shortens nothing.
    if (limit.deadline <= start) limit.deadline.reset();
    const std::optional<double> left = limit.left(job.progress().elapsed, start);
    return left ? std::clamp(*left, 0.0, seconds.value_or(kNever)) : seconds;
} catch (const InputError&) {
    return seconds;  // The engine will say what is wrong with the limit.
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
        Booking booking{.record = record, .submission = readSubmission(job->folder()), .devices = job->devices()};
        const Submission& submission = booking.submission;
        const JobProgress& progress = job->progress();
        booking.seconds = secondsToRun(*job, submission);
        if (const auto left = progress.secondsLeft(); left && !submission.group.empty() && submission.seconds > 0) {
            misses[submission.group] = (progress.elapsed + *left) / submission.seconds;
        } else if (booking.seconds && progress.loss.empty() && misses.contains(submission.group)) {
            *booking.seconds *= misses.at(submission.group);
        }
        std::optional<double> startsIn = 0;
        if (const Booking* ahead = isActive(record.status) ? nullptr : lastOn(booking.devices)) {
            booking.after = ahead->record.title();
            startsIn = ahead->endsIn;
        }
        if (!submission.downloads.empty() || record.status == JobStatus::Missing) startsIn.reset();
        const double wait = startsIn.value_or(0);
        booking.seconds = withinItsLimit(*job, booking.seconds, wait);
        if (startsIn && booking.seconds) booking.endsIn = wait + *booking.seconds;
        m_bookings.push_back(std::move(booking));
    }
}

const Booking* Timetable::find(const fs::path& folder) const {
    const auto found = std::ranges::find(m_bookings, folder, [](const Booking& each) { return each.record.folder; });
    return found == m_bookings.end() ? nullptr : &*found;
}

const Booking* Timetable::lastOn(const std::string& devices) const {
    const Booking* last = nullptr;
    for (const Booking& booking : m_bookings) {
        // The queue lets others pass a job that cannot start.
        const bool isPassed = !booking.submission.downloads.empty() || booking.record.status == JobStatus::Missing;
        if (isPassed || !m_queue.anyShares({booking.devices}, devices)) continue;
        if (last == nullptr || booking.endsIn.value_or(kNever) >= last->endsIn.value_or(kNever)) last = &booking;
    }
    return last;
}

std::optional<double> Timetable::waitFor(const std::string& devices) const {
    const Booking* last = lastOn(devices);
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
