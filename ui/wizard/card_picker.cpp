#include "ui/wizard/card_picker.h"

#include <algorithm>

#include "app/format.h"
#include "app/preferences/language.h"
#include "hardware/cards.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr int kMostCards = 8;

QString describeMachine(const Machine& machine) {
    if (machine.gpus.empty()) return Tr::tr("This computer (no GPU)");
    const std::string& name = machine.gpus.front().name;
    if (std::ranges::count(machine.gpus, name, &Gpu::name) < std::ssize(machine.gpus))
        return Tr::tr("This computer (%1 GPUs)").arg(machine.gpus.size());
    const QString plain = QString::fromStdString(name).remove("NVIDIA ").remove("GeForce ");
    return Tr::tr("This computer (%1 × %2)").arg(QString::number(machine.gpus.size()), plain);
}

}  // namespace

CardPicker::CardPicker(JobForm& form, EngineHost& host) : m_form(form) {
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
    host.askMachine(this, [this](const Machine& machine) { m_card->setItemText(0, describeMachine(machine)); });
    connect(&form, &JobForm::changed, this, &CardPicker::refresh);
    refresh();
}

void CardPicker::choose() {
    const std::optional<CardModel> model = findCardModel(m_card->currentData().toString().toStdString());
    const std::string ram = m_ram->currentData().toString().toStdString();
    if (m_card->currentIndex() < 0) return m_form.enter("parallel.host_memory", QString::fromStdString(ram));
    const std::string devices = model ? describedDevices(*model, m_count->currentData().toInt()) : "";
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
    m_card->setCurrentIndex(
        !m_form.isWhatIf() ? 0 : (isListed ? m_card->findData(QString::fromStdString(model->name)) : -1));
    m_count->setVisible(m_form.isWhatIf() && isListed);
    m_ram->setVisible(m_form.isWhatIf());
    if (!m_form.isWhatIf()) return;
    if (isListed) m_count->setCurrentIndex(count);
    m_ram->setPlaceholderText(m_form.entered("parallel.host_memory"));
    m_ram->setCurrentIndex(m_ram->findData(m_form.entered("parallel.host_memory")));
}

}  // namespace danlu
