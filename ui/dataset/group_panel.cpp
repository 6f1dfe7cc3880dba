#include "ui/dataset/group_panel.h"

#include <QCheckBox>
#include <QSpinBox>
#include <algorithm>

#include "app/dataset/dataset_rows.h"
#include "app/preferences/language.h"
#include "job/settings.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QString nameOfGroup(const SourceGroup& kind) {
    if (kind.holdsStills) return Tr::tr("Pictures: %1").arg(kind.items);
    return kind.keys.width.empty() ? Tr::tr("Items: %1").arg(kind.items) : Tr::tr("Clips: %1").arg(kind.items);
}

std::vector<std::string> keysOfGroup(const SourceGroup& kind) {
    std::vector keys{kind.keys.width, kind.keys.height, kind.keys.frames, kind.keys.repeats, kind.keys.resolutions};
    std::erase(keys, "");
    return keys;
}

}  // namespace

GroupPanel::GroupPanel(DatasetModel& dataset) : m_dataset(dataset), m_rows(column({}, space::kTiny)) {
    setObjectName("group-panel");
    setLayout(column({card(m_rows, space::kSmall)}));
    connect(&dataset, &DatasetModel::scanChanged, this, &GroupPanel::refresh);
    refresh();
}

std::vector<SourceGroup> GroupPanel::groups() const {
    if (!m_dataset.groups().empty()) return m_dataset.groups();
    return {{.keys = {.repeats = "repeats"},
             .repeats = m_dataset.target().source.repeats,
             .items = static_cast<int>(m_dataset.items().size())}};
}

void GroupPanel::refresh() {
    const std::vector<SourceGroup> all = groups();
    std::string shape;
    for (const SourceGroup& kind : all) {
        for (const std::string& key : keysOfGroup(kind)) shape += key + ' ';
    }
    // Rows that stay keep the focus, and what is being typed.
    if (std::exchange(m_shape, shape) != shape) {
        m_updates.clear();
        clearLayout(*m_rows);
        for (std::size_t index = 0; index < all.size(); ++index) m_rows->addWidget(buildRow(all[index], index));
    }
    for (const auto& show : m_updates) show(all);
}

QWidget* GroupPanel::buildRow(const SourceGroup& kind, std::size_t index) {
    constexpr int kNameWidth = 110;
    const SourceGroup::Keys& keys = kind.keys;
    QLabel* name = label({}, TextRole::Strong);
    name->setMinimumWidth(kNameWidth);
    QBoxLayout* cells = row({name});
    const auto add = [&](const QString& title, QWidget* field) {
        field->setAccessibleName(title);
        cells->addWidget(label(title, TextRole::Muted));
        cells->addWidget(field);
    };
    if (!keys.resolutions.empty()) add(Tr::tr("Resolutions"), buildResolutions());
    if (!keys.width.empty()) {
        add(Tr::tr("Width"), buildNumber(keys.width, index, [](const SourceGroup& own) { return own.size.width; }));
        add(Tr::tr("Height"), buildNumber(keys.height, index, [](const SourceGroup& own) { return own.size.height; }));
    }
    add(Tr::tr("Repeats"), buildNumber(keys.repeats, index, &SourceGroup::repeats));
    if (!keys.frames.empty())
        add(Tr::tr("Frames"), buildNumber(keys.frames, index, [](const SourceGroup& own) { return own.size.frames; }));

    QLabel* result = elidedLabel({}, TextRole::Caption);
    result->setObjectName(kind.holdsStills ? "stills-result" : "group-result");
    QPushButton* reset = button(kind.holdsStills ? "reset-stills" : "reset-group", Tr::tr("Automatic"), [this, kind] {
        Json nothing = Json::object();
        for (const std::string& key : keysOfGroup(kind)) nothing["data." + key] = nullptr;
        m_dataset.choose(nothing);
    });
    cells->addWidget(result, 1);
    cells->addWidget(reset);
    m_updates.emplace_back([this, index, name, result, reset](const std::vector<SourceGroup>& all) {
        const SourceGroup& own = all.at(index);
        name->setText(nameOfGroup(own));
        result->setText(
            own.samples > 0
                ? Tr::tr("Samples an epoch: %1, most at %2").arg(own.samples).arg(formatBucket(own.commonest))
                : QString());
        reset->setEnabled(
            std::ranges::any_of(keysOfGroup(own), std::bind_front(&DatasetModel::setsItself, &m_dataset)));
    });
    return group(cells);
}

QWidget* GroupPanel::buildNumber(const std::string& key, std::size_t index,
                                 const std::function<int(const SourceGroup&)>& valueOf) {
    constexpr int kFieldWidth = 72;
    const Setting& setting = findSetting("data." + key);
    auto* field = new QSpinBox;
    field->setObjectName(QString::fromStdString("group-" + key));
    field->setRange(static_cast<int>(setting.minimum), static_cast<int>(setting.maximum));
    field->setButtonSymbols(QAbstractSpinBox::NoButtons);
    field->setKeyboardTracking(false);
    field->setFixedSize(kFieldWidth, kControlHeight);
    connect(field, &QSpinBox::valueChanged, this, [this, index, key](int value) { set(index, key, value); });
    m_updates.emplace_back([field, index, valueOf](const std::vector<SourceGroup>& all) {
        const QSignalBlocker silence(field);
        if (field->value() != valueOf(all.at(index))) field->setValue(valueOf(all.at(index)));
    });
    return field;
}

QWidget* GroupPanel::buildResolutions() {
    QWidget* boxes = group(row({}));
    for (const std::string& side : findSetting("data.resolutions").choices) {
        auto* box = new QCheckBox(QString::fromStdString(side));
        box->setObjectName("resolution-" + box->text());
        boxes->layout()->addWidget(box);
        connect(box, &QCheckBox::clicked, this, [this, boxes, box] {
            Json sides = Json::array();
            for (const QCheckBox* each : boxes->findChildren<QCheckBox*>()) {
                if (each->isChecked()) sides.push_back(each->text().toStdString());
            }
            sides.empty() ? box->setChecked(true) : m_dataset.choose({{"data.resolutions", sides}});
        });
        m_updates.emplace_back([this, box](const std::vector<SourceGroup>&) {
            box->setChecked(std::ranges::count(m_dataset.target().source.resolutions, box->text().toInt()) > 0);
        });
    }
    return boxes;
}

void GroupPanel::set(std::size_t index, const std::string& key, int value) {
    const std::vector<SourceGroup> all = groups();
    const SourceGroup::Keys& own = all.at(index).keys;
    Json values = Json::object();
    // What is shown stays: a side alone would change the other, and stills follow the clips unless they have their own.
    for (std::size_t each = index; each < all.size(); ++each) {
        const SourceGroup& kind = all[each];
        if (key == own.repeats) values["data." + kind.keys.repeats] = kind.repeats;
        if (key != own.width && key != own.height) continue;
        values["data." + kind.keys.width] = kind.size.width;
        values["data." + kind.keys.height] = kind.size.height;
    }
    values["data." + key] = value;
    m_dataset.choose(values);
}

}  // namespace danlu
