#pragma once

#include <QTimer>
#include <memory>

#include "app/history/device_reservation.h"
#include "app/host/engine_host.h"

namespace danlu {

/// The report of `danlu-cli selftest --full`, as far as the window tells of it.
struct CheckReport {
    struct Count {
        int passed = 0;
        int failed = 0;
    };

    /// The window's own. Empty if there is none.
    static CheckReport read();
    static fs::path file();

    int total = 0;
    /// By kind of check, in the order in which they ran.
    std::vector<std::pair<std::string, Count>> kinds;
    /// Names of checks, and the cause where one is known.
    std::vector<std::pair<std::string, std::optional<Message>>> failures;
    std::vector<std::string> gpuNames;

    [[nodiscard]] int done() const;
    [[nodiscard]] bool isComplete() const { return total > 0 && done() == total; }
    /// Whether it ran to its end on cards of these kinds.
    [[nodiscard]] bool covers(const Machine& machine) const;
};

/// Runs the acceptance run on all devices, and keeps the queue off them meanwhile. Destroying it stops the run.
class ComputerCheck : public QObject {
    Q_OBJECT

public:
    explicit ComputerCheck(EngineHost& host);

    void start();

Q_SIGNALS:
    void progressed(const danlu::CheckReport& report);
    /// With the reason, if the checks could not be run.
    void ended(const std::optional<danlu::Message>& problem);

private:
    void finish(const std::optional<Message>& error);

    EngineHost& m_host;
    QTimer m_poll;
    std::unique_ptr<DeviceReservation> m_devices;
    /// It comes last, so that it has stopped before the devices are given back.
    std::unique_ptr<EngineProcess> m_process;
};

}  // namespace danlu
