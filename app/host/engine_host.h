#pragma once

#include <QObject>
#include <functional>
#include <memory>
#include <optional>

#include "app/host/engine_process.h"
#include "app/host/job_link.h"
#include "hardware/machine.h"

namespace danlu {

/// A machine where the engine runs. The window reaches the engine in no other way, and no call waits for an answer.
/// A host must outlive the processes and links that it hands out.
class EngineHost : public QObject {
    Q_OBJECT

public:
    /// Runs a command of danlu-cli. The listener is first called after this has returned.
    [[nodiscard]] virtual std::unique_ptr<EngineProcess> start(const EngineCall& call, EngineListener listener) = 0;

    /// Follows the job in that folder, whoever started it. News begin with the link's first refresh.
    [[nodiscard]] virtual std::unique_ptr<JobLink> follow(const JobFolder& folder, JobLink::Listener listener) = 0;

    /// Has the cards and the RAM looked at again, which can take seconds. `receive` is called once, unless `receiver`
    /// is gone by then.
    void askMachine(const QObject* receiver, std::function<void(const Machine&)> receive);
    /// What was last found. Until something has been, this has the machine looked at, and gives nothing.
    const std::optional<Machine>& knownMachine();

Q_SIGNALS:
    void machineFound();

protected:
    /// It ends, later, in a call of setMachine.
    virtual void lookAtMachine() = 0;
    void setMachine(Machine machine);

private:
    void beginLooking();

    std::optional<Machine> m_machine;
    bool m_isLooking = false;
};

}  // namespace danlu
