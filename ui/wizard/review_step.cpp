#include "ui/wizard/review_step.h"

#include <QFileDialog>

#include "app/format.h"
#include "app/preferences/language.h"
#include "job/settings.h"
#include "ui/media/presentation.h"
#include "ui/widgets/layout.h"

namespace danlu {

ReviewStep::ReviewStep(JobDraft& draft) : m_draft(draft) {
    m_name->setObjectName("job-name");
    m_name->setAccessibleName(Tr::tr("Name"));
    m_name->setText(draft.form().typedName());
    connect(m_name, &QLineEdit::textChanged, this,
            [&draft](const QString& name) { draft.form().chooseOutput(draft.form().jobsFolder(), name); });
    QPushButton* change = button("change-output", Tr::tr("Change..."), [this] {
        const QString folder = QFileDialog::getExistingDirectory(window(), Tr::tr("Choose where to keep jobs"),
                                                                 toQString(m_draft.form().jobsFolder()));
        if (!folder.isEmpty()) m_draft.form().chooseOutput(toPath(folder), m_name->text());
    });

    QLabel* note =
        paragraph(Tr::tr("Training goes on if you close the window. You can pause at any time and resume later."),
                  TextRole::Muted);
    setLayout(column(
        {card(column(
             {column({label(Tr::tr("Name"), TextRole::Strong), m_name}, space::kTiny),
              row({grow(column({label(say(findSetting("output").label()), TextRole::Strong), m_place}, 0)), change})},
             space::kMedium)),
         grow(card(column({label(Tr::tr("Summary"), TextRole::Heading), m_leftOut, m_summary, grow(), note})))},
        space::kMedium));
    draft.watch(this, [this] { refresh(); });
    connect(&draft.dataset(), &DatasetModel::scanChanged, this, &ReviewStep::refresh);
    refresh();
}

void ReviewStep::refresh() {
    const fs::path output = m_draft.form().path("output");
    m_name->setPlaceholderText(toQString(output.filename()));
    m_place->setText(formatPath(output));

    const DatasetSummary& summary = m_draft.dataset().summary();
    const std::optional<Message> leftOut = summary.describeLeftOut();
    m_leftOut->setMessage(Tone::Warning, leftOut ? say(*leftOut) : QString());

    const WizardPresentation words = presentationOf(m_draft.form().medium()).wizard;
    Facts::List facts{
        {Tr::tr("Base model"), formatSource(m_draft.form().path("model.path"))},
        {Tr::tr("Dataset"),
         m_draft.form().fixes("data.path") ? formatSource(m_draft.form().path("data.path")) : Tr::tr("Not chosen yet")},
        {words.itemsName, QString::number(m_draft.dataset().usableCount())}};
    facts += words.describeSamples([this](const char* key) { return m_draft.resolved(key).text(); }, summary,
                                   m_draft.form().fixes("data.sources"));
    if (m_draft.form().fixes("goal")) facts.prepend({Tr::tr("Goal"), m_draft.resolved("goal").described()});
    if (const auto origin = m_draft.form().origin())
        facts.append({Tr::tr("Branches from"), formatPath(origin->checkpoint)});
    for (const std::string key : {"data.speaker", "data.max_tokens", "train.part", "train.method", "train.lora_rank",
                                  "train.steps", "train.epochs", "train.batch", "train.learning_rate",
                                  "train.save_every", "preview.every", "validation.epochs"}) {
        const SettingValue chosen = m_draft.resolved(key);
        const bool isUnused = key == "train.lora_rank" && m_draft.resolved("train.method") == "full";
        if (findSetting(key).appliesTo(m_draft.form().medium()) && !chosen.isEmpty() && chosen.number() != 0.0 &&
            !isUnused)
            facts.append({chosen.label(), chosen.described()});
    }
    m_summary->setFacts(facts);
}

}  // namespace danlu
