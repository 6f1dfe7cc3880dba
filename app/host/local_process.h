#pragma once

#include <QProcess>
#include <QTemporaryDir>

#include "app/host/engine_process.h"

namespace danlu {

/// danlu-cli as a child of the window.
class LocalProcess : public QObject, public EngineProcess {
public:
    /// A process that was killed stays a child of `keeper` until it has ended, so that nobody waits for it.
    LocalProcess(const EngineCall& call, EngineListener listener, QObject& keeper);
    ~LocalProcess() override;
    LocalProcess(const LocalProcess&) = delete;
    LocalProcess& operator=(const LocalProcess&) = delete;

    void write(const Json& line) override;
    void requestStop() override { m_process->terminate(); }

private:
    [[nodiscard]] QString store(const JobFile& job);
    /// Returns false if the listener has destroyed this.
    bool readObjects();
    void finish();
    void end(const EngineAnswer<Json>& answer) const;

    EngineListener m_listener;
    bool m_needsTimeToStop;
    QProcess* m_process;
    std::optional<QTemporaryDir> m_scratch;
    /// The last object that was no event.
    std::optional<Json> m_answer;
    QByteArray m_lastComplaints;
};

}  // namespace danlu
