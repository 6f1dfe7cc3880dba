#pragma once

#include <thread>

#include "runner/training/job_channel.h"

namespace danlu {

/// Weights are read from mapped files. If their drive disappears, the reading thread gets SIGBUS and cannot go on.
/// While a guard lives, that ends the process with an `error` event and exit code 1 instead of a crash.
class LostFileGuard {
public:
    explicit LostFileGuard(JobChannel& channel);
    ~LostFileGuard();
    LostFileGuard(const LostFileGuard&) = delete;
    LostFileGuard& operator=(const LostFileGuard&) = delete;

private:
    std::jthread m_reporter;
};

}  // namespace danlu
