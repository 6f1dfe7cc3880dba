#pragma once

#include "app/history/job_queue.h"
#include "app/jobs/submission.h"

namespace danlu {

/// A job that runs or waits. Its times are predictions in seconds from now, and are absent where there is no basis.
struct Booking {
    JobRecord record;
    Submission submission;
    Placement placement;
    /// What it has still to run.
    std::optional<double> seconds;
    std::optional<double> endsIn;
    /// The title of the job whose end it waits for; empty if it waits for no job.
    QString after;
    /// See isHeldBack.
    bool isHeldBack = false;
    /// Its turn will come after its deadline, so it will not start.
    bool comesTooLate = false;
};

/// When each running and queued job will end, if all goes as predicted. It is a snapshot, and cheap to make.
class Timetable {
public:
    Timetable(JobHistory& history, const JobQueue& queue);

    /// Those that run, and then the queue in its order.
    [[nodiscard]] const std::vector<Booking>& bookings() const { return m_bookings; }
    /// Null if the job neither runs nor waits.
    [[nodiscard]] const Booking* find(const fs::path& folder) const;
    /// How long a job that joined the queue now would wait for these devices. It passes the jobs that are held back,
    /// unless it `isHeld` too.
    [[nodiscard]] std::optional<double> waitFor(const Placement& placement, bool isHeld = false) const;
    /// When the last job of a sweep ends.
    [[nodiscard]] std::optional<double> endOfGroup(const std::string& group) const;

private:
    /// The booking that keeps these devices longest, or null.
    [[nodiscard]] const Booking* lastOn(const Placement& placement, bool isHeld) const;
    /// Also notes in the booking what it waits for.
    [[nodiscard]] std::optional<double> secondsUntilStart(Booking& booking) const;

    const JobQueue& m_queue;
    std::vector<Booking> m_bookings;
};

/// The listed jobs of a sweep, oldest first.
std::vector<fs::path> jobsOfGroup(const JobHistory& history, const std::string& group);

}  // namespace danlu
