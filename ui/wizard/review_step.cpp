#include "ui/wizard/review_step.h"

#include <QFileDialog>

#include "app/draft/setting_text.h"
#include "app/format.h"
#include "app/preferences/language.h"
#include "job/settings.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QString nameOfItems(Medium medium) {
    if (medium == Medium::Voice) return Tr::tr("Recordings");
    return medium == Medium::Text ? Tr::tr("Conversations and documents") : Tr::tr("Clips and images");
}

/// What really trains: no sample is longer than its clip, or of a length that the model does not take.
Facts::List describeClips(JobDraft& draft) {
    const DatasetSummary& summary = draft.dataset().summary();
    int samples = 0;
    int longest = 0;
    for (const auto& [bucket, count] : summary.buckets) {
        samples += count;
        longest = std::max(longest, bucket.frames);
    }
    const auto value = [&](const char* key) { return formatValue(draft.resolved(key)); };
    const bool isAllShown = samples > 0 && !draft.fixes("data.sources");
    Facts::List facts{
        {Tr::tr("Clip size"), formatClipSize(value("data.width"), value("data.height"),
                                             isAllShown ? QString::number(longest) : value("data.frames"))}};
    if (isAllShown && samples != summary.usable) facts.prepend({Tr::tr("Samples"), QString::number(samples)});
    return facts;
}

}  // namespace

ReviewStep::ReviewStep(JobDraft& draft) : m_draft(draft) {
    m_name->setObjectName("job-name");
    m_name->setAccessibleName(Tr::tr("Name"));
    m_name->setText(draft.typedName());
    connect(m_name, &QLineEdit::textChanged, this,
            [&draft](const QString& name) { draft.chooseOutput(draft.jobsFolder(), name); });
    QPushButton* change = button("change-output", Tr::tr("Change..."), [this] {
        const QString folder = QFileDialog::getExistingDirectory(window(), Tr::tr("Choose where to keep jobs"),
                                                                 toQString(m_draft.jobsFolder()));
        if (!folder.isEmpty()) m_draft.chooseOutput(toPath(folder), m_name->text());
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
    connect(&draft, &JobDraft::changed, this, &ReviewStep::refresh);
    refresh();
}

void ReviewStep::refresh() {
    const fs::path output = m_draft.path("output");
    m_name->setPlaceholderText(toQString(output.filename()));
    m_place->setText(formatPath(output));

    const DatasetSummary& summary = m_draft.dataset().summary();
    const std::optional<Message> leftOut = summary.describeLeftOut();
    m_leftOut->setMessage(Tone::Warning, leftOut ? say(*leftOut) : QString());

    Facts::List facts{{Tr::tr("Base model"), formatSource(m_draft.path("model.path"))},
                      {Tr::tr("Dataset"),
                       m_draft.fixes("data.path") ? formatSource(m_draft.path("data.path")) : Tr::tr("Not chosen yet")},
                      {nameOfItems(m_draft.medium()), QString::number(m_draft.dataset().usableCount())}};
    if (m_draft.medium() == Medium::Video) facts += describeClips(m_draft);
    if (m_draft.fixes("goal")) facts.prepend({Tr::tr("Goal"), formatChoice("goal", m_draft.resolved("goal"))});
    if (const auto origin = m_draft.origin()) facts.append({Tr::tr("Branches from"), formatPath(origin->checkpoint)});
    for (const char* key : {"data.speaker", "data.max_tokens", "train.part", "train.method", "train.lora_rank",
                            "train.steps", "train.epochs", "train.batch", "train.learning_rate", "train.save_every",
                            "preview.every", "validation.epochs"}) {
        const Setting& setting = findSetting(key);
        const Json chosen = m_draft.resolved(key);
        const bool isUnused = setting.key == "train.lora_rank" && m_draft.resolved("train.method") == "full";
        if (setting.appliesTo(m_draft.medium()) && !chosen.is_null() && chosen != 0 && !isUnused)
            facts.append({say(setting.label()), describeValue(setting, chosen)});
    }
    m_summary->setFacts(facts);
}

}  // namespace danlu
