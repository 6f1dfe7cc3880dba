#include "cli/signals/stop_signals.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>

#include "cli/commands.h"

namespace danlu::cli {
namespace {

/// When the first stop signal came, in nanoseconds of the steady clock; 0 before that.
std::atomic<std::int64_t> stopSignalledAt = 0;

void onStopSignal(int /*signal*/) {
    // timeout, Slurm and torchrun signal a process and then its group, which is one request.
    constexpr std::chrono::nanoseconds kSameRequest = std::chrono::seconds(1);
    const std::int64_t now = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
    std::int64_t first = 0;
    // Checkpoints and drafts appear atomically, so a second request can end the process wherever it is.
    if (!stopSignalledAt.compare_exchange_strong(first, now) && now - first > kSameRequest.count()) ::_exit(kDone);
}

}  // namespace

void handleStopSignals() {
    for (const int signal : {SIGINT, SIGTERM}) std::ignore = std::signal(signal, onStopSignal);
    // A closed terminal or pipe must not end the night's work, and a file size limit should be a failed write.
    for (const int signal : {SIGHUP, SIGPIPE, SIGXFSZ}) std::ignore = std::signal(signal, SIG_IGN);
}

bool wasStopSignalled() {
    return stopSignalledAt != 0;
}

}  // namespace danlu::cli
