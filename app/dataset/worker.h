#pragma once

#include <QThreadPool>

#include "app/background.h"

namespace danlu {

/// Like Background, but on threads of its own, so that a long scan holds up no picture and no save. With one thread,
/// work runs in the order given. All work runs, and has ended when the worker is destroyed: it is for the work itself
/// to look whether it is cancelled.
class Worker {
public:
    explicit Worker(int threads = 1);
    ~Worker() { m_stop.request_stop(); }
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;

    void start(std::function<void(const Background::Task&)> work);
    void cancel();
    /// Cancelled work counts until it has noticed.
    [[nodiscard]] bool isBusy() const { return m_pool.activeThreadCount() > 0; }

private:
    std::stop_source m_stop;
    QThreadPool m_pool;
};

}  // namespace danlu
