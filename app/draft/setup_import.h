#pragma once

#include "app/draft/job_form.h"
#include "app/host/engine_query.h"

namespace danlu {

/// Fills a form from a job file or another trainer's setup, and keeps what the engine had to say until the form is
/// cleared.
class SetupImport : public QObject {
    Q_OBJECT

public:
    struct State {
        bool waiting = false;
        std::string format;
        /// What was converted, and what was not carried over.
        std::vector<Message> notes;
        std::optional<Message> error;
    };

    SetupImport(EngineHost& host, JobForm& form);

    void start(const fs::path& file);
    [[nodiscard]] const State& state() const { return m_state; }

Q_SIGNALS:
    void changed();

private:
    /// False unless it is a job file of Danlu's own.
    bool openJobFile(const fs::path& file);
    void setState(State state);

    EngineHost& m_host;
    JobForm& m_form;
    State m_state;
    EngineQuery m_query;
};

}  // namespace danlu
