#pragma once

#include <deque>

#include "app/history/device_reservation.h"
#include "app/host/engine_query.h"
#include "app/jobs/job_monitor.h"
#include "job/safekeeping.h"

namespace danlu {

/// A prompt on one of a job's checkpoints, with the size and the seed of its previews. Step 0 is the base model,
/// and a number below that is an average, as in resultsByStep.
struct Trial {
    int step = 0;
    QString prompt;
};

/// Generates trials one after another, and keeps them in the job's folder.
class Trials : public QObject {
    Q_OBJECT

public:
    /// A preview that training made, or else an earlier trial.
    [[nodiscard]] static std::optional<ClipFile> find(const JobMonitor& job, const Trial& trial);
    /// Whether the step's weights are still there.
    [[nodiscard]] static bool canMake(const JobMonitor& job, int step);

    void make(const JobMonitor& job, const Trial& trial);
    void cancel();

    [[nodiscard]] bool isBusy() const { return !m_orders.empty(); }
    [[nodiscard]] const std::optional<Message>& error() const { return m_error; }

Q_SIGNALS:
    void changed();

private:
    struct Order {
        EngineHost* host = nullptr;
        /// A full finetune's checkpoint is no model yet. `export` is given these, and its result is deleted after the
        /// trial.
        QStringList exporting;
        fs::path model;
        QStringList options;
        fs::path record;
        /// Generating would take memory that a job which starts meanwhile has planned on.
        std::unique_ptr<DeviceReservation> devices;
    };

    void begin();
    void sample(const fs::path& model);
    void dropExport();
    void receive(const EngineAnswer<GeneratedFile>& answer);

    std::deque<Order> m_orders;
    std::optional<Message> m_error;
    std::shared_ptr<PartialFolder> m_export;
    EngineQuery m_engine;
};

}  // namespace danlu
