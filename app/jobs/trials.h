#pragma once

#include <deque>

#include "app/history/device_reservation.h"
#include "app/host/engine_query.h"
#include "app/jobs/job_monitor.h"
#include "job/safekeeping.h"

namespace danlu {

/// A prompt on one of a job's checkpoints, with the other settings of its previews. Step 0 is the base model,
/// and a number below that is an average, as in resultsByStep.
struct Trial {
    int step = 0;
    QString prompt;
    /// Of a LoRA.
    double strength = 1;
    /// Without one, it is that of the previews.
    std::optional<std::int64_t> seed;
};

/// Generates trials one after another, and keeps them in the job's folder.
class Trials : public QObject {
    Q_OBJECT

public:
    struct Progress {
        /// Trials, since the engine was last at rest.
        int done = 0;
        int total = 0;
        /// Of the one that is being made; nothing while its model loads.
        std::optional<double> fraction;
    };

    /// Those that the job's folder holds, newest first.
    [[nodiscard]] static std::vector<Trial> earlier(const JobMonitor& job);
    /// A preview that training made, or else an earlier trial.
    [[nodiscard]] static std::optional<ClipFile> find(const JobMonitor& job, const Trial& trial);
    /// The first prompt on the last checkpoint, unless that has been seen. A pause saves one without previews.
    [[nodiscard]] static std::optional<Trial> owedBy(const JobMonitor& job);
    /// Whether the step's weights are still there.
    [[nodiscard]] static bool canMake(const JobMonitor& job, int step);

    void make(const JobMonitor& job, const Trial& trial);
    void cancel();
    /// Cancels if any trial that waits is of that job.
    void cancelFor(const JobFolder& job);

    [[nodiscard]] bool isBusy() const { return !m_orders.empty(); }
    /// Whether it is being made, or waits for its turn.
    [[nodiscard]] bool awaits(const JobMonitor& job, const Trial& trial) const;
    [[nodiscard]] Progress progress() const { return {m_done, m_done + static_cast<int>(m_orders.size()), m_fraction}; }
    [[nodiscard]] const std::optional<Message>& error() const { return m_error; }

Q_SIGNALS:
    void changed();
    /// One has been added to a job's folder. It comes before `changed`.
    void made();

private:
    struct Order {
        EngineHost* host = nullptr;
        /// A full finetune's checkpoint is no model yet. `export` is given these, and its result is deleted after the
        /// trial.
        QStringList exporting;
        fs::path model;
        QStringList options;
        fs::path jobFolder;
        fs::path clip;
        fs::path record;
        Trial trial;
        /// Generating would take memory that a job which starts meanwhile has planned on.
        std::unique_ptr<DeviceReservation> devices;
    };

    void begin();
    void sample(const fs::path& model);
    void dropExport();
    void receive(const EngineAnswer<GeneratedFile>& answer);

    std::deque<Order> m_orders;
    int m_done = 0;
    std::optional<double> m_fraction;
    std::optional<Message> m_error;
    std::shared_ptr<PartialFolder> m_export;
    EngineQuery m_engine;
};

}  // namespace danlu
