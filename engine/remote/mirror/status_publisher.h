#pragma once

#include <chrono>
#include <stop_token>

#include "remote/mirror/link_status.h"

namespace danlu::remote {

/// Holds a mirror's LinkStatus, and saves it for the windows that follow the job. Saving throws Error.
class StatusPublisher {
public:
    StatusPublisher(JobFolder folder, std::stop_token stop)
        : m_folder(std::move(folder)), m_stop(std::move(stop)), m_status(LinkStatus::of(m_folder)) {}

    /// A change is saved when progress is next published.
    [[nodiscard]] LinkStatus& status() { return m_status; }

    void publish(const TransferProgress& progress);
    /// For long work. Returns whether it was time to publish. Throws Interrupted once a stop is requested.
    bool report(const TransferProgress& progress);

private:
    JobFolder m_folder;
    std::stop_token m_stop;
    LinkStatus m_status;
    std::chrono::steady_clock::time_point m_publishedAt;
};

}  // namespace danlu::remote
