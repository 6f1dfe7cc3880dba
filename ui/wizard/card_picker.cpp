#include "ui/wizard/card_picker.h"

#include <algorithm>

#include "app/format.h"
#include "app/machines/machine_words.h"
#include "app/preferences/language.h"
#include "hardware/cards.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kMostCards = 8;
/// The entries of listed machines follow this computer's, and hold their ids under this role.
constexpr int kMachineIdRole = Qt::UserRole + 1;

}  // namespace

CardPicker::CardPicker(JobDraft& draft) : m_form(draft.form()), m_machines(draft.machines()) {
    m_card->setObjectName("plan-card");
    m_card->setAccessibleName(Tr::tr("Cards to plan for"));
    m_card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    m_card->setMaxVisibleItems(16);
    m_card->addItem(Tr::tr("This computer"));
    std::vector<CardModel> cards = knownCards();
    std::ranges::reverse(cards);
    for (const CardModel& model : cards) {
        const QString name = QString::fromStdString(model.name);
        m_card->addItem(name + " · " + formatSize(model.memoryBytes), name);
    }
    m_count->setObjectName("plan-card-count");
    m_count->setAccessibleName(Tr::tr("Number of cards"));
    for (int count = 1; count <= kMostCards; ++count) m_count->addItem(QString("× %1").arg(count), count);
    m_count->setCurrentIndex(1);
    m_ram->setObjectName("plan-ram");
    m_ram->setAccessibleName(Tr::tr("RAM"));
    for (const int size : {32, 64, 96, 128, 256, 512})
        m_ram->addItem(Tr::tr("%1 GB RAM").arg(size), QString("%1GiB").arg(size));
    m_ram->addItem(Tr::tr("This RAM"), QString());
    m_ram->setCurrentIndex(m_ram->findData("128GiB"));
    setLayout(row({grow(m_card), m_count, m_ram}, space::kTiny));

    for (const QComboBox* box : {m_card, m_count, m_ram})
        connect(box, &QComboBox::currentIndexChanged, this, &CardPicker::choose);
    draft.host().askMachine(this, [this](const Machine& machine) {
        m_card->setItemText(0, Tr::tr("%1 (%2)").arg(Tr::tr("This computer"), describeCards(machine)));
    });
    connect(&m_form, &JobForm::changed, this, &CardPicker::refresh);
    connect(&m_machines, &Machines::listChanged, this, &CardPicker::listMachines);
    connect(&m_machines, &Machines::hardwareChanged, this, &CardPicker::listMachines);
    listMachines();
}

void CardPicker::listMachines() {
    const QSignalBlocker quiet(m_card);
    while (m_card->itemData(1, kMachineIdRole).isValid()) m_card->removeItem(1);
    for (int index = 1; const ListedMachine* machine : m_machines.all()) {
        m_card->insertItem(index, describeMachine(*machine));
        m_card->setItemData(index++, machine->id(), kMachineIdRole);
    }
    refresh();
}

void CardPicker::choose() {
    if (ListedMachine* machine = m_machines.find(m_card->currentData(kMachineIdRole).toString())) {
        m_form.chooseMachine(machine->id());
        return machine->look();
    }
    const std::optional<CardModel> model = findCardModel(m_card->currentData().toString().toStdString());
    const std::string ram = m_ram->currentData().toString().toStdString();
    if (m_card->currentIndex() < 0) return m_form.enter("parallel.host_memory", QString::fromStdString(ram));
    const std::string devices = model ? describedDevices(*model, m_count->currentData().toInt()) : "";
    m_form.setMachine({});
    m_form.enter("parallel.devices", QString::fromStdString(devices));
    m_form.enter("parallel.host_memory", QString::fromStdString(model ? ram : ""));
}

void CardPicker::refresh() {
    const QSignalBlocker quietCard(m_card);
    const QSignalBlocker quietCount(m_count);
    const QSignalBlocker quietRam(m_ram);
    const QString devices = QString::fromStdString(m_form.devices());
    const std::optional<CardModel> model = findCardModel(devices.section('x', 1).toStdString());
    const int count = m_count->findData(devices.section('x', 0, 0).toInt());
    // Cards that were typed, and that the list lacks, show as they were typed.
    const bool isListed = model && count >= 0;
    m_card->setPlaceholderText(devices);
    m_card->setCurrentIndex(!m_form.isWhatIf()
                                ? std::max(0, m_card->findData(m_form.machine(), kMachineIdRole))
                                : (isListed ? m_card->findData(QString::fromStdString(model->name)) : -1));
    m_count->setVisible(m_form.isWhatIf() && isListed);
    m_ram->setVisible(m_form.isWhatIf());
    if (!m_form.isWhatIf()) return;
    if (isListed) m_count->setCurrentIndex(count);
    m_ram->setPlaceholderText(m_form.entered("parallel.host_memory"));
    m_ram->setCurrentIndex(m_ram->findData(m_form.entered("parallel.host_memory")));
}

}  // namespace danlu
