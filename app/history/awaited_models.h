#pragma once

#include <QDeadlineTimer>

#include "app/history/file_lock.h"
#include "app/history/job_queue.h"
#include "app/model_library.h"

namespace danlu {

/// Downloads the models that queued jobs wait for, and lets the jobs start once they are there. Every window has one,
/// as does `danlu --queue`. Only one of them downloads, and another takes over when that one ends.
class AwaitedModels : public QObject {
public:
    AwaitedModels(JobQueue& queue, ModelLibrary& library,
                  std::chrono::milliseconds retryPause = std::chrono::minutes(2));

    /// A timer calls this.
    void fetch();

private:
    struct Attempts {
        int count = 0;
        /// Empty while the last one has not failed.
        std::optional<QDeadlineTimer> next;
    };

    void fetchOne(const std::string& name, const std::vector<fs::path>& jobs);
    /// Notes in each waiting job when its models will be there, so that other processes can tell too.
    void forecastDownloads() const;
    void release(const std::string& name);

    JobQueue& m_queue;
    ModelLibrary& m_library;
    std::chrono::milliseconds m_retryPause;
    FileLock m_lock;
    std::map<std::string, Attempts> m_attempts;
    QTimer m_timer;
};

}  // namespace danlu
