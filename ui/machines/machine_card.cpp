#include "ui/machines/machine_card.h"

#include <QMessageBox>
#include <algorithm>

#include "app/format.h"
#include "app/machines/machine_words.h"
#include "app/preferences/language.h"
#include "ui/machines/machine_dialog.h"
#include "ui/start/check_dialog.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

MemoryBars::Bar freeOf(const QString& name, std::int64_t freeBytes, std::int64_t totalBytes, const QColor& color) {
    return {name, Tr::tr("%1 free of %2").arg(formatSize(freeBytes), formatSize(totalBytes)),
            1 - (static_cast<double>(freeBytes) / static_cast<double>(std::max<std::int64_t>(totalBytes, 1))), color};
}

std::pair<Tone, QString> describeState(const ListedMachine& machine) {
    if (machine.setupProgress()) return {Tone::Info, Tr::tr("Setting up")};
    switch (machine.state()) {
        case RemoteHost::State::Connecting:
            return {Tone::Info, Tr::tr("Connecting")};
        case RemoteHost::State::Connected:
            return {Tone::Success, Tr::tr("Connected")};
        case RemoteHost::State::Failed:
            return {Tone::Warning, Tr::tr("Out of reach")};
        case RemoteHost::State::LacksEngine:
            return {Tone::Warning, Tr::tr("Not set up")};
        case RemoteHost::State::OtherVersion:
            return {Tone::Warning, Tr::tr("Another version")};
        case RemoteHost::State::Idle:
            break;
    }
    return {Tone::Neutral, Tr::tr("Not connected")};
}

std::pair<Tone, QString> adviceOn(const ListedMachine& listed, const Machine& machine) {
    if (machine.gpuProblem) return {Tone::Warning, say(*machine.gpuProblem)};
    if (machine.gpus.empty())
        return {Tone::Info, Tr::tr("No NVIDIA GPU was found there, so jobs would train on its CPU.")};
    const CheckReport report = CheckReport::read(listed.folder().checkReport());
    if (!report.covers(machine))
        return {Tone::Info,
                Tr::tr("Before the first job on these GPUs, check this machine. That also measures its speed.")};
    return {Tone::Warning, report.failures.empty() ? QString() : Tr::tr("The last check of these GPUs found faults.")};
}

}  // namespace

QList<MemoryBars::Bar> freeMemoryBars(const Machine& machine) {
    QList<MemoryBars::Bar> bars;
    for (const Gpu& gpu : machine.gpus) {
        bars << freeOf(QString("%1 · %2").arg(gpu.index).arg(QString::fromStdString(gpu.name)), gpu.freeBytes,
                       gpu.totalBytes, theme().series.at(gpu.index % theme().series.size()));
    }
    return bars << freeOf(Tr::tr("RAM"), machine.availableRamBytes, machine.totalRamBytes, theme().muted);
}

MachineCard::MachineCard(Workspace& workspace, ListedMachine& machine) : m_workspace(workspace), m_machine(machine) {
    m_state->setObjectName("machine-state");
    m_about->setObjectName("machine-about");
    m_rest->setObjectName("machine-hardware");
    m_setupStage->setObjectName("setup-stage");
    m_setup = group(column({m_setupStage, m_setupBar, m_setupLine}, space::kTiny));
    m_shutsDown->setObjectName("shut-down");
    m_shutsDown->setText(Tr::tr("Shut it down once the last job's result is here"));
    connect(m_shutsDown, &QCheckBox::clicked, this, [this](bool isOn) {
        m_failure->attempt([&] { m_workspace.shutdowns.request(m_machine, isOn); });
        showShutdown();
    });
    setLayout(column({card(
        column({buildHeader(), m_failure, m_problem, m_shutdown, m_setup, m_memory, m_rest, m_advice, m_shutsDown},
               space::kMedium))}));
    connect(&machine, &ListedMachine::changed, this, &MachineCard::refresh);
    connect(&workspace.history, &JobHistory::dataChanged, this, &MachineCard::showShutdown);
    refresh();
}

QLayout* MachineCard::buildHeader() {
    m_connect = button("connect-machine", {}, [this] { m_machine.look(); });
    m_setUp = primaryButton("set-up-machine", {}, [this] { m_machine.setUp(); });
    m_stopSetup = button("stop-setup", Tr::tr("Stop the set-up"), [this] { m_machine.stopSetup(); });
    m_check = button("check-machine", Tr::tr("Check this machine"), [this] { check(); });
    QPushButton* edit = button("edit-machine", Tr::tr("Edit..."),
                               [this] { (new MachineDialog(window(), m_workspace, &m_machine))->open(); });
    QPushButton* more = menuButton("machine-actions", Tr::tr("More"),
                                   {{Tr::tr("Set it up again"), [this] { m_machine.setUp(); }},
                                    {Tr::tr("Remove from the list..."), [this] { remove(); }}});
    return row({grow(column({row({m_name, m_state, grow()}, space::kMedium), m_about}, 0)), m_setUp, m_stopSetup,
                m_check, m_connect, edit, more});
}

void MachineCard::refresh() {
    const MachineEntry& entry = m_machine.entry();
    m_name->setText(m_machine.name());
    const QString price = formatCost(entry, 3600);
    m_about->setText(entry.remote.target.line() + (price.isEmpty() ? "" : " · " + Tr::tr("%1 an hour").arg(price)));
    showState();
    showHardware();
    showShutdown();
}

void MachineCard::showState() {
    using enum RemoteHost::State;
    const RemoteHost::State state = m_machine.state();
    const std::optional<SetupProgress>& setup = m_machine.setupProgress();
    const auto [tone, words] = describeState(m_machine);
    m_state->setStatus(tone, words);
    const std::optional<Message> problem = setup || state == Connected ? std::nullopt : m_machine.problem();
    m_problem->setMessage(Tone::Warning, problem ? say(*problem) : QString());
    m_connect->setText(state == Connected ? Tr::tr("Look again") : Tr::tr("Connect"));
    m_connect->setVisible(!setup);
    m_connect->setEnabled(state != Connecting);
    m_setUp->setText(state == OtherVersion ? Tr::tr("Install this version there") : Tr::tr("Set it up"));
    m_setUp->setVisible(!setup && (state == LacksEngine || state == OtherVersion));
    m_stopSetup->setVisible(setup.has_value());
    m_check->setVisible(!setup && state == Connected);
    m_setup->setVisible(setup.has_value());
    if (!setup) return;
    m_setupStage->setText(describeSetup(*setup));
    m_setupLine->setText(setup->lastLine);
    const bool isCounted = setup->stage == SetupProgress::Stage::Sending && setup->totalBytes > 0;
    m_setupBar->setVisible(isCounted);
    setProgress(*m_setupBar, setup->sentBytes, setup->totalBytes);
}

void MachineCard::showHardware() {
    const std::optional<ListedMachine::Hardware>& hardware = m_machine.hardware();
    m_memory->setVisible(hardware.has_value());
    m_rest->setVisible(hardware.has_value());
    if (!hardware) return m_advice->clear();
    m_memory->setBars(freeMemoryBars(hardware->machine));
    QStringList parts{
        Tr::tr("GPUs: %1 · CPU cores: %2").arg(hardware->machine.gpus.size()).arg(hardware->machine.cores),
        Tr::tr("Disk: %1 free").arg(formatSize(hardware->diskFreeBytes))};
    if (formatSize(hardware->modelDiskFreeBytes) != formatSize(hardware->diskFreeBytes))
        parts << Tr::tr("for models: %1 free").arg(formatSize(hardware->modelDiskFreeBytes));
    const bool isConnected = m_machine.state() == RemoteHost::State::Connected;
    if (!isConnected) parts << Tr::tr("as last seen");
    m_rest->setText(parts.join(" · "));
    const auto [tone, advice] = adviceOn(m_machine, hardware->machine);
    m_advice->setMessage(tone, isConnected ? advice : QString());
}

void MachineCard::showShutdown() {
    const ShutdownOrder& order = m_machine.shutdown();
    m_shutsDown->setChecked(m_machine.willShutDown());
    m_shutsDown->setVisible(m_machine.willShutDown() || unfinishedJobs() > 0);
    // It is old news once the machine has new work.
    m_shutdown->setMessage(order.failure ? Tone::Danger : Tone::Success,
                           unfinishedJobs() > 0 ? QString() : describeShutdown(m_machine));
}

int MachineCard::unfinishedJobs() const {
    return static_cast<int>(std::ranges::count_if(m_workspace.history.records(), [this](const JobRecord& job) {
        return job.machine == m_machine.id() && job.isUnderWay();
    }));
}

void MachineCard::check() {
    auto* dialog = new CheckDialog(m_machine, window());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    // The check has measured its speed.
    connect(dialog, &QDialog::finished, &m_machine, &ListedMachine::look);
    dialog->open();
}

void MachineCard::remove() {
    QString question = Tr::tr(
                           "Remove %1 from the list? Nothing is deleted or shut down there. Its jobs stay in History, "
                           "with all that has been fetched.")
                           .arg(m_machine.name());
    if (const int count = unfinishedJobs(); count > 0) {
        question += "\n\n" + Tr::tr(
                                 "Jobs that still run, wait or are being fetched there: %1. What they save from now "
                                 "on will never come here. If only its address has changed, edit it instead.")
                                 .arg(count);
    }
    auto* box =
        new QMessageBox(QMessageBox::Question, Tr::tr("Danlu"), question, QMessageBox::Yes | QMessageBox::No, window());
    box->setObjectName("remove-question");
    box->setTextFormat(Qt::PlainText);
    box->setDefaultButton(QMessageBox::No);
    box->setAttribute(Qt::WA_DeleteOnClose);
    connect(box, &QDialog::finished, this, [this](int answer) {
        if (answer == QMessageBox::Yes) m_failure->attempt([this] { m_workspace.machines.remove(m_machine.id()); });
    });
    box->open();
}

}  // namespace danlu
