#include "ui/wizard/settings/settings_form.h"

#include <QCheckBox>
#include <QLineEdit>
#include <algorithm>
#include <array>

#include "app/draft/setting_search.h"
#include "app/preferences/language.h"
#include "ui/media/presentation.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"
#include "ui/wizard/settings/plain_fields.h"
#include "ui/wizard/settings/setting_field.h"
#include "ui/wizard/settings/time_chooser.h"

namespace danlu {
namespace {

/// The wizard's other steps, and the choice of a time, set these.
constexpr auto kElsewhere = std::to_array<std::string_view>(
    {"version", "output", "goal", "model.path", "data.path", "train.quality", "train.finish_by"});
/// They show only when they are set or searched for. Two serve Open-Sora's recipes, and the browser chooses the roles.
constexpr auto kRarelyUsed =
    std::to_array<std::string_view>({"data.bucket_config", "data.frame_interval", "data.role"});
constexpr int kEssentialColumns = 3;

struct Section {
    QString title;
    /// A key belongs to the section that has its longest beginning.
    std::vector<std::string_view> beginnings;
};

std::vector<Section> advancedSections() {
    return {{Tr::tr("Learning"), {""}},
            {"LoRA", {"train.lora_", "train.lokr_", "train.initial_lora", "train.helper_lora"}},
            {Tr::tr("Noise levels"), {"train.timestep_", "train.mask_ratios"}},
            {Tr::tr("Dataset"), {"data."}},
            {Tr::tr("Masks and preservation"),
             {"data.mask", "train.mask_preservation", "train.preservation", "data.role", "data.weight"}},
            {Tr::tr("Caption variants and flips"),
             {"data.caption_lines", "data.tag_", "data.keep_tags", "data.flip", "train.caption_dropout"}},
            {Tr::tr("Previews"), {"preview."}},
            {Tr::tr("Saving and validation"), {"train.save_every", "train.keep_", "validation.", "export."}},
            {Tr::tr("Devices and memory"),
             {"parallel.", "train.precision", "train.base_precision", "train.products", "train.token_routing",
              "train.routing_"}},
            {Tr::tr("Model files"), {"model."}}};
}

QString sectionOf(const std::string& key, const std::vector<Section>& sections) {
    std::pair<std::size_t, QString> best(0, sections.front().title);
    for (const Section& section : sections) {
        for (const std::string_view beginning : section.beginnings) {
            if (key.starts_with(beginning) && beginning.size() > best.first) best = {beginning.size(), section.title};
        }
    }
    return best.second;
}

class SettingsForm : public QWidget {
public:
    SettingsForm(JobDraft& draft, const SettingFilter& offers);

private:
    struct Entry {
        const Setting* setting;
        QWidget* field;
        /// Null for an essential one.
        QWidget* section = nullptr;
    };

    void addEssential(const Setting& setting);
    QLayout* buildAdvanced(const SettingFilter& offers);
    [[nodiscard]] bool shows(const Entry& entry, const std::vector<std::string>& found) const;
    void refresh();
    /// Closes the gaps that hidden fields leave.
    void arrangeEssentials();

    JobDraft& m_draft;
    std::vector<Entry> m_entries;
    std::vector<std::string> m_haveOwnField;
    QList<QWidget*> m_arranged;
    QLineEdit* m_search = new QLineEdit;
    QGridLayout* m_grid = new QGridLayout;
    QCheckBox* m_showAll = new QCheckBox(Tr::tr("Show all settings"));
    QLabel* m_noMatch = paragraph(Tr::tr("This model has no setting of that name."), TextRole::Muted);
    QLabel* m_hint = paragraph({}, TextRole::Caption);
};

SettingsForm::SettingsForm(JobDraft& draft, const SettingFilter& offers) : m_draft(draft) {
    const SettingFilter isOffered = offers ? offers : [](const std::string&) { return true; };
    if (offers) draft.form().refuseSweeps();
    m_search->setObjectName("find-setting");
    m_search->setPlaceholderText(Tr::tr("Find: lr, dim, blocks_to_swap..."));
    m_search->setAccessibleName(Tr::tr("Find a setting"));
    addAction({}, QKeySequence::Find, m_search, [this] { m_search->setFocus(); });
    m_noMatch->setObjectName("no-setting");
    m_hint->setText(Tr::tr("To compare values, type several, such as 1e-4, 3e-4. Each becomes a job."));
    m_showAll->setObjectName("advanced");
    m_showAll->setChecked(draft.showsAll());
    m_grid->setHorizontalSpacing(space::kSmall);
    m_grid->setVerticalSpacing(space::kSmall);
    for (int index = 0; index < kEssentialColumns; ++index) m_grid->setColumnStretch(index, 1);

    // Widgets take the keyboard in the order in which they join the form.
    QBoxLayout* form = column({}, space::kSmall);
    form->setContentsMargins(space::kMedium, space::kSmall, space::kMedium, space::kSmall);
    setLayout(form);
    form->addWidget(label(Tr::tr("How long to train"), TextRole::Heading));
    form->addWidget(timeChooser(draft));
    form->addSpacing(space::kTiny);
    form->addLayout(row({grow(label(Tr::tr("Settings"), TextRole::Heading)), grow(m_search)}));
    form->addLayout(m_grid);
    for (const std::string_view key : presentationOf(draft.form().medium()).wizard.essentialKeys) {
        if (isOffered(std::string(key))) addEssential(findSetting(key));
    }
    for (QWidget* each : QList<QWidget*>{m_hint, m_showAll, m_noMatch}) form->addWidget(each);
    form->addLayout(buildAdvanced(isOffered));
    form->addStretch(1);

    connect(m_search, &QLineEdit::textChanged, this, &SettingsForm::refresh);
    connect(m_showAll, &QCheckBox::toggled, this, [this](bool does) {
        m_draft.setShowsAll(does);
        refresh();
    });
    draft.watch(this, [this] { refresh(); });
    refresh();
}

void SettingsForm::addEssential(const Setting& setting) {
    QWidget* field = nullptr;
    if (setting.key == "data.width") field = sizeField(m_draft);
    if (setting.key == "data.frames") field = lengthField(m_draft);
    if (setting.key == "preview.turbo") field = turboField(m_draft);
    if (field == nullptr) {
        field = new SettingField(setting, m_draft, SettingField::Look::Compact);
        m_haveOwnField.push_back(setting.key);
    }
    field->setParent(this);
    m_entries.push_back({&setting, field});
}

QLayout* SettingsForm::buildAdvanced(const SettingFilter& offers) {
    QBoxLayout* all = column({}, 0);
    const std::vector<Section> sections = advancedSections();
    for (const Section& section : sections) {
        QBoxLayout* fields = column({label(section.title, TextRole::Heading)}, space::kMedium);
        fields->setContentsMargins(0, space::kLarge, 0, space::kSmall);
        QWidget* whole = group(fields);
        whole->setObjectName("section");
        for (const Setting& setting : allSettings()) {
            const std::string& key = setting.key;
            const bool isTaken = std::ranges::count(m_haveOwnField, key) + std::ranges::count(kElsewhere, key) > 0;
            const bool applies = setting.appliesTo(m_draft.form().medium());
            if (isTaken || !applies || !offers(key) || sectionOf(key, sections) != section.title) continue;
            m_entries.push_back({&setting, new SettingField(setting, m_draft), whole});
            fields->addWidget(m_entries.back().field);
        }
        all->addWidget(whole);
    }
    return all;
}

bool SettingsForm::shows(const Entry& entry, const std::vector<std::string>& found) const {
    const std::string& key = entry.setting->key;
    if (std::ranges::count(found, key) == 0) return false;
    const JobForm& form = m_draft.form();
    // A refused value, or one that multiplies the jobs, must not stay out of sight.
    if (entry.section == nullptr || !m_search->text().trimmed().isEmpty() || form.refusal(key) ||
        form.sweep().contains(key))
        return true;
    if (entry.field->isAncestorOf(focusWidget())) return true;
    return m_showAll->isChecked() && (std::ranges::count(kRarelyUsed, key) == 0 || form.fixes(key));
}

void SettingsForm::refresh() {
    std::vector<std::string> keys;
    for (const Entry& entry : m_entries) {
        if (m_draft.concerns(*entry.setting) || entry.field->isAncestorOf(focusWidget()))
            keys.push_back(entry.setting->key);
    }
    const bool isSearching = !m_search->text().trimmed().isEmpty();
    if (isSearching) keys = findSettings(keys, m_search->text());
    QSet<QWidget*> filled;
    for (const Entry& entry : m_entries) {
        entry.field->setVisible(shows(entry, keys));
        if (!entry.field->isHidden()) filled << entry.section;
    }
    for (QWidget* section : findChildren<QWidget*>("section", Qt::FindDirectChildrenOnly))
        section->setVisible(filled.contains(section));
    m_noMatch->setVisible(filled.isEmpty());
    m_showAll->setVisible(!isSearching);
    m_hint->setVisible(!isSearching && m_draft.form().takesSweeps());
    arrangeEssentials();
}

void SettingsForm::arrangeEssentials() {
    QList<QWidget*> shown;
    for (const Entry& entry : m_entries) {
        if (entry.section == nullptr && !entry.field->isHidden()) shown << entry.field;
    }
    if (shown == m_arranged) return;
    for (QWidget* field : std::exchange(m_arranged, shown)) m_grid->removeWidget(field);
    int place = 0;
    for (const Entry& entry : m_entries) {
        if (!shown.contains(entry.field)) continue;
        const int span = SettingField::isWide(*entry.setting) ? kEssentialColumns : 1;
        place = (place + span - 1) / span * span;
        m_grid->addWidget(entry.field, place / kEssentialColumns, place % kEssentialColumns, 1, span);
        place += span;
    }
}

}  // namespace

QWidget* settingsForm(JobDraft& draft, const SettingFilter& offers) {
    return card(column({scrolling(column({new SettingsForm(draft, offers)}))}), space::kTiny);
}

}  // namespace danlu
