#pragma once

#include <QTimer>

#include "app/host/engine_query.h"
#include "protocol/portable_job.h"

namespace danlu {

/// What would go to another machine with a job that keeps changing, and what that machine would download.
class Shipment : public QObject {
    Q_OBJECT

public:
    struct Contents {
        std::int64_t files = 0;
        std::int64_t bytes = 0;
        std::vector<NeededDownload> downloads;
        std::vector<Message> notes;
    };

    explicit Shipment(EngineHost& host);

    /// Asks after a pause, unless the job names the same files as before. Nothing stands for a job that stays here.
    /// `edition` is for the models that are not on this computer, as Preferences gives it.
    void follow(const std::optional<JobFile>& job, const QString& edition);
    /// For when the files have changed although the job has not.
    void forget() { m_sources = nullptr; }

    [[nodiscard]] bool isWaiting() const { return m_isWaiting; }
    [[nodiscard]] const Contents& contents() const { return m_contents; }
    /// Why the job cannot be sent.
    [[nodiscard]] const std::optional<Message>& error() const { return m_error; }

Q_SIGNALS:
    void changed();

private:
    void ask();

    EngineHost& m_host;
    JobFile m_job;
    QString m_edition;
    /// The job's values that may name files.
    Json m_sources;
    bool m_isWaiting = false;
    Contents m_contents;
    std::optional<Message> m_error;
    EngineQuery m_query;
    QTimer m_pause;
};

}  // namespace danlu
