#include "app/host/engine_host.h"

namespace danlu {

void EngineHost::askMachine(const QObject* receiver, std::function<void(const Machine&)> receive) {
    const auto deliver = [this, receive = std::move(receive)] { receive(*m_machine); };
    connect(this, &EngineHost::machineFound, receiver, deliver, Qt::SingleShotConnection);
    beginLooking();
}

const std::optional<Machine>& EngineHost::knownMachine() {
    if (!m_machine) beginLooking();
    return m_machine;
}

void EngineHost::beginLooking() {
    if (!std::exchange(m_isLooking, true)) lookAtMachine();
}

void EngineHost::setMachine(Machine machine) {
    m_machine = std::move(machine);
    m_isLooking = false;
    Q_EMIT machineFound();
}

}  // namespace danlu
