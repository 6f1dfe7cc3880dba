#pragma once

#include "app/history/device_reservation.h"
#include "app/host/engine_query.h"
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

/// The name of an export of that step. A step below 1 stands for an average, as in resultsByStep.
QString exportName(const QString& title, int step);

/// Whether the engine can merge that step into its model. It merges only from a checkpoint, so it cannot for an
/// average, nor for a result that has outlived its checkpoint.
bool canMerge(const JobMonitor& job, int step);

/// Whether the order asks for a finished result that has outlived its checkpoint. That needs no engine, only a copy.
bool liesReady(const JobMonitor& job, const ExportOrder& order);
/// Returns the work of copying such a result into a new folder inside `parent`, which may run on any thread. The work
/// returns that folder, or throws Error.
std::function<fs::path()> copyingOfResult(const JobMonitor& job, int step, const fs::path& parent,
                                          const QString& title);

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
    std::optional<DeviceReservation> m_stay;
    EngineQuery m_engine;
};

}  // namespace danlu
