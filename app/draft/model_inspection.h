#pragma once

#include <QTimer>

#include "app/host/engine_query.h"
#include "app/setting_value.h"
#include "protocol/model_report.h"

namespace danlu {

/// What the engine finds in the model of a job that is being put together.
class ModelInspection : public QObject {
    Q_OBJECT

public:
    explicit ModelInspection(EngineHost& host);

    /// Forgets the last answer and, after a pause, asks about the job's model if it has one.
    void inspect(const JobFile& job);

    [[nodiscard]] bool isWaiting() const { return m_isWaiting; }
    [[nodiscard]] const std::optional<ModelReport>& report() const { return m_answer.report; }
    /// Why the engine could not answer, or why it cannot use the model.
    [[nodiscard]] const std::optional<Message>& error() const { return m_answer.error; }
    /// Whether a job can train the model as it is.
    [[nodiscard]] bool passed() const;
    [[nodiscard]] std::optional<Medium> medium() const;
    /// The model's default for a key, or else the setting's own.
    [[nodiscard]] SettingValue defaultOf(const std::string& key) const;
    /// Whether the user has to give this key of [model], because the engine could not work it out from the files.
    [[nodiscard]] bool needs(const std::string& key) const;

Q_SIGNALS:
    void changed();

private:
    void ask();

    EngineHost& m_host;
    QStringList m_arguments;
    bool m_isWaiting = false;
    EngineAnswer<ModelReport> m_answer;
    EngineQuery m_query;
    QTimer m_pause;
};

}  // namespace danlu
