#pragma once

#include <QString>
#include <cstdint>

namespace danlu {

/// The history stores these numbers, so new ones go at the end.
enum class JobStatus : std::uint8_t {
    NotStarted,
    Starting,
    Running,
    Stopping,
    Stopped,
    /// The engine ended without a last word: it was killed, or the power failed.
    Interrupted,
    Failed,
    Finished,
    /// The folder was moved or deleted.
    Missing,
    /// These two are only shown, never stored.
    Queued,
    Loading,
};

constexpr bool isActive(JobStatus status) {
    return status == JobStatus::Starting || status == JobStatus::Running || status == JobStatus::Stopping;
}

QString statusName(JobStatus status);

}  // namespace danlu
