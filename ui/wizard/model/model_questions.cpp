#include "ui/wizard/model/model_questions.h"

#include <QButtonGroup>
#include <QRadioButton>
#include <algorithm>

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"
#include "ui/wizard/settings/setting_field.h"

namespace danlu {
namespace {

struct VariantWords {
    QString title;
    /// Empty if the title says it all.
    QString outcome;
};

VariantWords describeVariant(const std::string& variant, const std::vector<std::string>& all, const JobDraft& draft) {
    if (variant.ends_with("-high-noise"))
        return {Tr::tr("High noise only"), Tr::tr("Learns layout and motion. One LoRA file, and no previews.")};
    if (variant.ends_with("-low-noise"))
        return {Tr::tr("Low noise only"), Tr::tr("Learns faces and detail, in less memory. One LoRA file.")};
    if (std::ranges::count(all, variant + "-high-noise") > 0)
        return {Tr::tr("High and low noise"), Tr::tr("Two LoRA files, one for each of Wan 2.2's halves.")};
    if (variant == "FL2VA-ComfyUI")
        return {Tr::tr("It works in ComfyUI"), Tr::tr("Nearly every single file of MiniMax-H3 is of this kind.")};
    if (variant == "FL2VA-MiniMax")
        return {Tr::tr("It was made from the makers' shards"),
                Tr::tr("Those order queries, keys and values differently, and give only noise in ComfyUI.")};
    const std::vector<ReleaseInfo>& releases = draft.library().listing().releases;
    const auto named = std::ranges::find(releases, variant, &ReleaseInfo::variant);
    return {QString::fromStdString(named == releases.end() ? variant : named->title), {}};
}

}  // namespace

ModelQuestions::ModelQuestions(JobDraft& draft) : m_draft(draft), m_questions(column({}, space::kMedium)) {
    setLayout(m_questions);
    draft.watch(this, [this] { refresh(); });
    refresh();
}

void ModelQuestions::refresh() {
    const fs::path model = m_draft.form().path("model.path");
    if (std::exchange(m_askedAbout, model) != model) {
        clearLayout(*m_questions);
        m_asked.clear();
    }
    if (const std::vector<std::string> variants = m_draft.variants();
        !variants.empty() && m_asked.insert("model.variant").second)
        m_questions->addWidget(askForVariant(variants));
    // What a download lacks so far is nothing to ask about.
    if (const ReleaseInfo* release = m_draft.release(); release != nullptr && !release->downloaded) return;
    const std::optional<ModelReport>& report = m_draft.model().report();
    for (const std::string& key : m_draft.modelKeysToShow()) {
        if (!key.starts_with(kComponentPrefix) || !m_asked.insert(key).second) continue;
        const std::string part = key.substr(kComponentPrefix.size());
        const bool isNeeded = report && report->needs.contains(part);
        m_questions->addWidget(askForComponent(key, isNeeded ? report->needs.at(part) : std::vector<fs::path>()));
    }
}

QWidget* ModelQuestions::askForVariant(const std::vector<std::string>& variants) {
    const bool areOnlyExperts = std::ranges::all_of(
        variants, [&](const std::string& each) { return each == variants.front() || each.ends_with("-noise"); });
    QBoxLayout* options = column(
        {label(areOnlyExperts ? Tr::tr("Which half should learn?") : Tr::tr("Which model is this?"), TextRole::Strong)},
        space::kTiny);
    QWidget* whole = group(options);
    auto* choices = new QButtonGroup(whole);
    for (const std::string& variant : variants) {
        const auto [title, outcome] = describeVariant(variant, variants, m_draft);
        const QString value = QString::fromStdString(variant);
        auto* choice = new QRadioButton(title);
        choice->setObjectName("variant:" + value);
        choices->addButton(choice);
        options->addWidget(choice);
        if (!outcome.isEmpty()) {
            QLabel* line = paragraph(outcome, TextRole::Caption);
            line->setContentsMargins(space::kPage, 0, 0, 0);
            options->addWidget(line);
        }
        connect(choice, &QRadioButton::clicked, this, [this, value] { m_draft.form().enter("model.variant", value); });
        const auto follow = [this, choice, variant] {
            if (m_draft.chosenVariant() == variant) choice->setChecked(true);
        };
        m_draft.watch(choice, follow);
        follow();
    }
    return whole;
}

QWidget* ModelQuestions::askForComponent(const std::string& key, const std::vector<fs::path>& candidates) {
    QBoxLayout* question = column({new SettingField(findSetting(key), m_draft)}, space::kTiny);
    for (const fs::path& file : candidates) {
        QLabel* name = elidedLabel(toQString(file.parent_path().filename() / file.filename()), TextRole::Muted);
        name->setToolTip(plainToolTip(toQString(file)));
        QPushButton* use = button(("use:" + file.filename().string()).c_str(), Tr::tr("Use this file"),
                                  [this, key, file] { m_draft.form().enter(key, toQString(file)); });
        question->addLayout(row({grow(name), use}));
    }
    return group(question);
}

}  // namespace danlu
