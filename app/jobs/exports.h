#pragma once

#include "app/host/engine_client.h"
#include "app/jobs/job_monitor.h"

namespace danlu {

struct ExportOrder {
    int step = 0;
    /// If set, the average of so many of the best checkpoints takes the step's place.
    int averageOf = 0;
    /// Adds a text model's LoRA into its weights.
    bool merges = false;
};

/// How many checkpoints the job's average would take in; 0 if it has too few with a validation loss.
int checkpointsToAverage(const JobMonitor& job);

/// Has the engine export checkpoints, one at a time. An export goes on while other pages are shown.
class Exports : public QObject {
    Q_OBJECT

public:
    struct Latest {
        fs::path job;
        fs::path folder;
        bool running = false;
        std::vector<int> steps;
        std::optional<Message> error;
    };

    /// Into a new folder inside `parent`, named after `title` and the order.
    void start(const JobMonitor& job, const ExportOrder& order, const fs::path& parent, const QString& title);
    [[nodiscard]] const Latest& latest() const { return m_latest; }

Q_SIGNALS:
    void changed();

private:
    Latest m_latest;
    EngineQuery m_engine;
};

}  // namespace danlu
