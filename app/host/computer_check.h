#pragma once

#include <QTimer>
#include <memory>

#include "app/history/device_reservation.h"
#include "app/host/engine_host.h"

namespace danlu {

class ListedMachine;

/// The report of `danlu-cli selftest --full`, as far as the window tells of it.
struct CheckReport {
    struct Count {
        int passed = 0;
        int failed = 0;
    };

    /// Empty if there is none.
    static CheckReport read(const fs::path& from = file());
    /// Where this computer's is kept.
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
    /// Another machine tells its results only at the end.
    explicit ComputerCheck(ListedMachine& machine);

    void start();
    [[nodiscard]] const fs::path& reportFile() const { return m_file; }

Q_SIGNALS:
    void progressed(const danlu::CheckReport& report);
    /// With the reason, if the checks could not be run.
    void ended(const std::optional<danlu::Message>& problem);

private:
    void finish(const EngineAnswer<Json>& answer);

    EngineHost& m_host;
    /// Empty for this computer.
    QString m_machine;
    fs::path m_file = CheckReport::file();
    QTimer m_poll;
    std::unique_ptr<DeviceReservation> m_devices;
    /// It comes last, so that it has stopped before the devices are given back.
    std::unique_ptr<EngineProcess> m_process;
};

}  // namespace danlu
