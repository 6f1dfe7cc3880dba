#pragma once

#include <optional>

#include "app/history/device_reservation.h"
#include "app/history/job_queue.h"

namespace danlu {

/// A place in the queue for work that is no job, and that can use any devices that are free.
class DeviceTurn {
public:
    /// It stands behind the jobs that wait now, and ahead of those that come later.
    DeviceTurn(const JobQueue& queue, JobHistory& history);

    /// Gives a value of `parallel.devices` once it is this one's turn. They are then reserved for as long as it lives.
    std::optional<std::string> tryToTake(const Machine& machine);

private:
    JobHistory& m_history;
    std::vector<JobRecord> m_ahead;
    /// While it waits at the head of the line, this holds all devices, so that later jobs cannot keep it waiting.
    std::optional<DeviceReservation> m_reservation;
};

}  // namespace danlu
