#pragma once

#include "app/jobs/job_monitor.h"

namespace danlu {

/// The button beside a job's warning or failure.
struct Remedy {
    enum class Kind : std::uint8_t { Resume, EditCopy, ShowDataset, FreeSpace, ShowBest, ShowMachine };
    Kind kind = Kind::Resume;
    QString title;
    Json settings = Json::object();  ///< To change before resuming.
    int step = 0;                    ///< The best checkpoint's.
};

std::optional<Remedy> remedyForFailure(const JobMonitor& job, const Message& failure);
std::optional<Remedy> remedyForWarning(const JobMonitor& job, const Message& warning);

}  // namespace danlu
