#include "ui/wizard/settings_form.h"

#include <QCheckBox>
#include <QLineEdit>
#include <algorithm>
#include <array>

#include "app/preferences/language.h"
#include "ui/media/presentation.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"
#include "ui/wizard/device_picker.h"
#include "ui/wizard/setting_field.h"

namespace danlu {
namespace {

/// The wizard's other steps set these.
constexpr std::array<std::string_view, 5> kElsewhere{"version", "output", "goal", "model.path", "data.path"};

bool isAdvanced(const std::string& key, const std::vector<std::string_view>& essentialKeys) {
    return std::ranges::count(essentialKeys, key) + std::ranges::count(kElsewhere, key) == 0;
}

QString sectionTitle(const QString& section) {
    const QHash<QString, QString> titles{
        {"model", Tr::tr("Base model")},      {"data", Tr::tr("Dataset")},
        {"train", Tr::tr("Training")},        {"parallel", Tr::tr("Devices and memory")},
        {"validation", Tr::tr("Validation")}, {"preview", Tr::tr("Previews")},
        {"export", Tr::tr("Export")}};
    return titles.value(section, Tr::tr("General"));
}

void filter(const QWidget& form, const QString& words) {
    QSet<QWidget*> sections;
    QSet<QWidget*> matched;
    for (QWidget* widget : form.findChildren<QWidget*>()) {
        auto* field = dynamic_cast<SettingField*>(widget);
        if (field == nullptr) continue;
        field->setVisible(field->mentions(words));
        sections << field->parentWidget();
        if (!field->isHidden()) matched << field->parentWidget();
    }
    for (QWidget* section : sections) section->setVisible(matched.contains(section));
}

QWidget* advancedForm(JobDraft& draft, const std::vector<std::string_view>& essentialKeys) {
    auto* search = new QLineEdit;
    search->setObjectName("find-setting");
    search->setPlaceholderText(Tr::tr("Find a setting"));
    search->setAccessibleName(search->placeholderText());
    QBoxLayout* form = column({search}, space::kPage);
    QHash<QString, QBoxLayout*> sections;
    for (const Setting& setting : allSettings()) {
        if (!setting.appliesTo(draft.form().medium()) || !isAdvanced(setting.key, essentialKeys)) continue;
        const QString title = sectionTitle(QString::fromStdString(setting.key).section('.', 0, 0));
        if (!sections.contains(title)) {
            sections[title] = column({label(title, TextRole::Heading)}, space::kMedium);
            form->addWidget(group(sections[title]));
        }
        sections[title]->addWidget(new SettingField(setting, draft));
    }
    QWidget* whole = group(form);
    QObject::connect(search, &QLineEdit::textChanged, whole, [whole](const QString& words) { filter(*whole, words); });
    return whole;
}

}  // namespace

QWidget* settingsForm(JobDraft& draft, EngineHost& host) {
    const std::vector<std::string_view> essentialKeys = presentationOf(draft.form().medium()).wizard.essentialKeys;
    QBoxLayout* form = column({column({label(Tr::tr("Recommended settings"), TextRole::Heading),
                                       paragraph(Tr::tr("Danlu chooses whatever you leave empty."), TextRole::Muted)},
                                      0),
                               new DevicePicker(draft.form(), host)},
                              space::kMedium);
    for (const std::string_view key : essentialKeys) form->addWidget(new SettingField(findSetting(key), draft));

    auto* toggle = new QCheckBox(Tr::tr("Show advanced settings"));
    toggle->setObjectName("advanced");
    QWidget* advanced = advancedForm(draft, essentialKeys);
    advanced->hide();
    QObject::connect(toggle, &QCheckBox::toggled, advanced, &QWidget::setVisible);
    form->addWidget(toggle);
    form->addWidget(advanced);
    form->addStretch(1);
    form->setContentsMargins(space::kMedium, space::kMedium, space::kMedium, space::kMedium);
    QWidget* whole = card(column({scrolling(form)}), space::kTiny);

    // A refused value must not stay out of sight.
    toggle->setChecked(std::ranges::any_of(draft.form().refusals(),
                                           [&](const auto& entry) { return isAdvanced(entry.first, essentialKeys); }));
    return whole;
}

}  // namespace danlu
