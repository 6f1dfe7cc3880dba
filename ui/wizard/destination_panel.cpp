#include "ui/wizard/destination_panel.h"

#include "app/format.h"
#include "app/machines/machine_words.h"
#include "app/preferences/language.h"
#include "ui/widgets/layout.h"

namespace danlu {

DestinationPanel::DestinationPanel(Workspace& workspace) : m_draft(workspace.draft) {
    m_shutsDown->setObjectName("shut-down");
    m_shutsDown->setText(Tr::tr("Shut it down once the last job's result is here"));
    m_shutsDown->setToolTip(Tr::tr("This computer has to stay on until then, though the window may be closed."));
    m_shutsDown->setMinimumWidth(1);
    connect(m_shutsDown, &QCheckBox::clicked, this, [this, &workspace](bool isOn) {
        // The tick may be that of an earlier job.
        if (!isOn && m_draft.machine() != nullptr)
            m_cautions->attempt([&] { workspace.shutdowns.request(*m_draft.machine(), false); });
        m_draft.form().setShutsDown(isOn);
    });
    setLayout(column({m_title, m_facts, m_cautions, m_shutsDown}));
    if (m_draft.machine() == nullptr) hide();
    m_draft.watch(this, [this] {
        setHidden(m_draft.machine() == nullptr);
        refresh();
    });
    refresh();
}

void DestinationPanel::refresh() {
    const ListedMachine* machine = m_draft.machine();
    if (machine == nullptr) return;
    m_title->setText(Tr::tr("On %1").arg(describeMachine(*machine)));
    m_facts->setFacts(factsAbout(*machine));
    m_cautions->setMessage(Tone::Warning, cautionsAbout(*machine));
    m_shutsDown->setChecked(m_draft.form().shutsDown() || machine->willShutDown());
}

Facts::List DestinationPanel::factsAbout(const ListedMachine& machine) const {
    const Shipment::Contents& contents = m_draft.shipment().contents();
    Facts::List facts;
    if (contents.files > 0) {
        facts.append({Tr::tr("Sent from here"), Tr::tr("%1 files, %2, unless they are there")
                                                    .arg(QString::number(contents.files), formatSize(contents.bytes))});
    }
    if (const std::int64_t bytes = m_draft.bytesToDownloadThere(); bytes > 0) {
        const RemoteMachine& remote = machine.entry().remote;
        const QString hub = remote.downloadsFromModelScope ? Tr::tr("ModelScope")
                                                           : (remote.mirror.isEmpty() ? "Hugging Face" : remote.mirror);
        facts.append({Tr::tr("Downloaded there"), Tr::tr("%1 from %2").arg(formatSize(bytes), hub)});
    }
    const std::optional<double> seconds = m_draft.totalSeconds();
    if (seconds && machine.entry().pricePerHour > 0) {
        facts.append(
            {Tr::tr("Predicted cost"), Tr::tr("%1, at %2 an hour")
                                           .arg(formatCost(machine.entry(), *seconds + m_draft.transferSeconds()),
                                                formatCost(machine.entry(), 3600))});
    }
    return facts;
}

QString DestinationPanel::cautionsAbout(const ListedMachine& machine) const {
    QStringList cautions{sayAll(m_draft.shipment().contents().notes)};
    const std::optional<ListedMachine::Hardware>& hardware = machine.hardware();
    const std::optional<PlanReport>& plan = m_draft.plan().report();
    if (hardware && plan) {
        const std::int64_t models = m_draft.bytesToDownloadThere();
        // Two disks hardly ever have the same room.
        const bool isOneDisk = formatSize(hardware->diskFreeBytes) == formatSize(hardware->modelDiskFreeBytes);
        const std::int64_t own = plan->diskBytes + m_draft.shipment().contents().bytes + (isOneDisk ? models : 0);
        for (const auto& [needed, free] :
             {std::pair(own, hardware->diskFreeBytes), {isOneDisk ? 0 : models, hardware->modelDiskFreeBytes}}) {
            if (needed <= free) continue;
            cautions << Tr::tr(
                            "It needs up to %1 there, and that disk has %2 free. Make room, or choose another folder "
                            "under Machines.")
                            .arg(formatSize(needed), formatSize(free));
        }
    }
    if (hardware && machine.isOutOfReach())
        cautions << Tr::tr(
            "It does not answer now, so this plan is for its cards as last seen. The job is sent once it does.");
    cautions.removeAll(QString());
    return cautions.join('\n');
}

}  // namespace danlu
