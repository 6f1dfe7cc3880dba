#include "runner/training/lost_file_guard.h"

#include <semaphore.h>
#include <unistd.h>

#include <csignal>

namespace danlu {
namespace {

// A signal handler may do little more than post a semaphore, so another thread writes the event.
sem_t wakeReporter;

[[noreturn]] void onBusError(int /*signal*/) {
    ::sem_post(&wakeReporter);
    while (true) ::pause();
}

}  // namespace

LostFileGuard::LostFileGuard(JobChannel& channel) {
    ::sem_init(&wakeReporter, 0, 0);
    m_reporter = std::jthread([&channel](const std::stop_token& ended) {
        while (::sem_wait(&wakeReporter) != 0) continue;
        if (!ended.stop_requested()) channel.abortRun(Message{"mapped_file_lost"});
    });
    std::ignore = std::signal(SIGBUS, onBusError);
}

LostFileGuard::~LostFileGuard() {
    std::ignore = std::signal(SIGBUS, SIG_DFL);
    m_reporter.request_stop();
    ::sem_post(&wakeReporter);
}

}  // namespace danlu
