#include "app/machines/machine_words.h"

#include <QDateTime>
#include <QLocale>
#include <algorithm>
#include <cmath>

#include "app/format.h"
#include "app/preferences/language.h"

namespace danlu {

QString describeCards(const Machine& machine) {
    if (machine.gpus.empty()) return Tr::tr("no GPU");
    const std::string& name = machine.gpus.front().name;
    if (std::ranges::count(machine.gpus, name, &Gpu::name) < std::ssize(machine.gpus))
        return Tr::tr("%1 GPUs").arg(machine.gpus.size());
    return QString::number(machine.gpus.size()) + " × " +
           QString::fromStdString(name).remove("NVIDIA ").remove("GeForce ");
}

QString describeMachine(const ListedMachine& machine) {
    const std::optional<ListedMachine::Hardware>& hardware = machine.hardware();
    return hardware ? Tr::tr("%1 (%2)").arg(machine.name(), describeCards(hardware->machine)) : machine.name();
}

QString formatCost(const MachineEntry& entry, double seconds) {
    if (entry.pricePerHour <= 0) return {};
    return entry.currency + QString::number(entry.pricePerHour * seconds / 3600, 'f', 2);
}

QString describeSetup(const SetupProgress& progress) {
    switch (progress.stage) {
        case SetupProgress::Stage::Looking:
            return Tr::tr("Looking at what is installed...");
        case SetupProgress::Stage::Sending:
            if (progress.totalBytes == 0) return Tr::tr("Packing Danlu's engine...");
            return Tr::tr("Sending Danlu's engine: %1 of %2")
                .arg(formatSize(progress.sentBytes), formatSize(progress.totalBytes));
        case SetupProgress::Stage::Installing:
            return Tr::tr("Installing it. If LibTorch and CUDA have to be downloaded there, this takes some minutes.");
        case SetupProgress::Stage::Checking:
            break;
    }
    return Tr::tr("Checking that the engine starts...");
}

QString describeShutdown(const ListedMachine& machine) {
    const ShutdownOrder& order = machine.shutdown();
    if (eventTime() - order.time > 24 * 3600) return {};
    if (order.failure)
        return Tr::tr("%1 was not shut down, and may still cost money.").arg(machine.name()) + '\n' +
               say(*order.failure);
    if (order.state != ShutdownOrder::State::Done) return {};
    return Tr::tr("%1 was told to shut down at %2. Check with its provider that it no longer costs money.")
        .arg(machine.name(), formatPastTime(order.time));
}

QString describeIdling(const ListedMachine& machine) {
    return Tr::tr("%1 stays on. If you pay by the hour, stop it on its provider's page.").arg(machine.name());
}

QString formatPastTime(double time) {
    const QDateTime then = QDateTime::fromSecsSinceEpoch(std::llround(time));
    return then.date() == QDate::currentDate() ? then.toString("HH:mm")
                                               : QLocale().toString(then, Tr::tr("d MMM, HH:mm"));
}

}  // namespace danlu
