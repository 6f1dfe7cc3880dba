#include "ui/wizard/device_picker.h"

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/widgets/layout.h"

namespace danlu {

DevicePicker::DevicePicker(JobForm& form, EngineHost& host, const Machines& machines)
    : m_form(form), m_machines(machines) {
    setObjectName("device-picker");
    setLayout(column({}, space::kTiny));
    hide();
    host.askMachine(this, [this](const Machine& machine) {
        m_ownGpus = machine.gpus;
        listGpus();
    });
    connect(&form, &JobForm::changed, this, [this] { m_form.machine() == m_machine ? refresh() : listGpus(); });
    connect(&machines, &Machines::hardwareChanged, this, &DevicePicker::listGpus);
}

void DevicePicker::listGpus() {
    m_machine = m_form.machine();
    const ListedMachine* other = m_machines.find(m_machine);
    setGpus(other != nullptr ? other->hardware().value_or(ListedMachine::Hardware()).machine.gpus : m_ownGpus);
}

void DevicePicker::setGpus(const std::vector<Gpu>& gpus) {
    qDeleteAll(std::exchange(m_boxes, {}));
    for (const Gpu& gpu : gpus) {
        const QString free = Tr::tr("%1 free of %2").arg(formatSize(gpu.freeBytes), formatSize(gpu.totalBytes));
        auto* box = new QCheckBox(
            QString("%1 · %2 · %3").arg(QString::number(gpu.index), QString::fromStdString(gpu.name), free));
        box->setObjectName(QString("gpu-%1").arg(gpu.index));
        box->setMinimumWidth(1);
        connect(box, &QCheckBox::clicked, this, &DevicePicker::choose);
        layout()->addWidget(box);
        m_boxes << box;
    }
    refresh();
}

void DevicePicker::choose() {
    QStringList ticked;
    for (int index = 0; index < m_boxes.size(); ++index) {
        if (m_boxes.at(index)->isChecked()) ticked << QString::number(index);
    }
    if (ticked.isEmpty()) return refresh();
    m_form.enter("parallel.devices", ticked.size() == m_boxes.size() ? QString() : ticked.join(','));
}

void DevicePicker::refresh() {
    setHidden(m_boxes.size() < 2 || m_form.isWhatIf());
    const QString chosen = m_form.entered("parallel.devices").remove(' ');
    for (int index = 0; index < m_boxes.size(); ++index) {
        m_boxes.at(index)->setChecked(chosen.isEmpty() || chosen == "auto" ||
                                      chosen.split(',').contains(QString::number(index)));
    }
}

}  // namespace danlu
