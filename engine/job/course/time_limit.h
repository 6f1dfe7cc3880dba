#pragma once

#include <optional>

#include "job/job_file.h"

namespace danlu {

/// What `train.hours` and `train.finish_by` allow a job.
struct TimeLimit {
    /// Of running, over all of the job's runs.
    std::optional<double> seconds;
    /// In seconds since 1970.
    std::optional<double> deadline;

    /// Throws InputError if `train.finish_by` is no date and time.
    static TimeLimit from(const JobFile& file);
    /// The same from a job's values by dotted key.
    static TimeLimit among(const Json& values);

    [[nodiscard]] bool isSet() const { return seconds || deadline; }
    /// What is left at the time `now` of a job that has run for `spent` seconds. Nothing if no limit applies.
    [[nodiscard]] std::optional<double> left(double spent, double now) const;
};

/// Whether the job trains for as long as its hours allow, because nothing else says when it ends.
bool fillsItsHours(const JobFile& file);

/// A value of `train.finish_by` for these seconds since 1970, in local time and with its offset.
std::string deadlineText(double time);

}  // namespace danlu
