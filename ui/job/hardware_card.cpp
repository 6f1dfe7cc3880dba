#include "ui/job/hardware_card.h"

#include <QTimer>

#include "app/format.h"
#include "app/machines/listed_machine.h"
#include "app/preferences/language.h"
#include "hardware/machine.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"
#include "ui/widgets/memory_bars.h"

namespace danlu {
namespace {

MemoryBars::Bar inUse(const QString& name, std::int64_t freeBytes, std::int64_t totalBytes, const QColor& color) {
    const std::int64_t used = totalBytes - freeBytes;
    return {name, Tr::tr("%1 of %2").arg(formatSize(used), formatSize(totalBytes)),
            static_cast<double>(used) / static_cast<double>(std::max<std::int64_t>(totalBytes, 1)), color};
}

class LiveBars : public MemoryBars {
public:
    explicit LiveBars(const JobMonitor& job) : MemoryBars(1), m_host(job.host()), m_other(job.machine()) {
        setObjectName("hardware-now");
        read();
    }

private:
    void read() {
        if (m_other != nullptr && m_other->state() != RemoteHost::State::Connected) {
            setBars({{Tr::tr("Not connected")}});
            return readLater();
        }
        m_host.askMachine(this, [this](const Machine& machine) { present(machine); });
    }

    void present(const Machine& machine) {
        QList<Bar> bars;
        for (const Gpu& gpu : machine.gpus) {
            Bar bar = inUse(QString("%1 · %2").arg(gpu.index).arg(QString::fromStdString(gpu.name)), gpu.freeBytes,
                            gpu.totalBytes, theme().series.at(gpu.index % theme().series.size()));
            if (gpu.busyPercent) bar.figure += " · " + Tr::tr("%1% busy").arg(*gpu.busyPercent);
            if (gpu.celsius) bar.figure += QString(" · %1 °C").arg(*gpu.celsius);
            bars << bar;
        }
        setBars(bars << inUse(Tr::tr("RAM"), machine.availableRamBytes, machine.totalRamBytes, theme().muted));
        readLater();
    }

    /// Another machine starts a program for each look.
    void readLater() {
        QTimer::singleShot(std::chrono::seconds(m_other != nullptr ? 5 : 2), this, [this] { read(); });
    }

    EngineHost& m_host;
    const ListedMachine* m_other;
};

}  // namespace

QWidget* hardwareCard(const JobMonitor& job) {
    const QString title =
        job.machine() != nullptr ? Tr::tr("%1 now").arg(job.machineName()) : Tr::tr("This computer now");
    return card(column({elidedLabel(title, TextRole::Heading), new LiveBars(job), grow()}), space::kMedium);
}

}  // namespace danlu
