#include "ui/wizard/model/model_step.h"

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/media/presentation.h"
#include "ui/models/download_controls.h"
#include "ui/widgets/layout.h"
#include "ui/wizard/card_picker.h"
#include "ui/wizard/model/model_list.h"
#include "ui/wizard/model/model_questions.h"

namespace danlu {
namespace {

Facts::List describeModel(const ModelInspection& model, Medium medium) {
    const MediumPresentation presentation = presentationOf(medium);
    const ModelReport& report = model.report().value();
    const Facts::List facts{{Tr::tr("Makes"), presentation.name},
                            {Tr::tr("Architecture"), QString::fromStdString(report.variant)},
                            {Tr::tr("Parameters"), QLocale().toString(qint64{report.parameters})}};
    return facts + presentation.wizard.describeModel([&](const char* key) { return model.defaultOf(key).text(); });
}

/// The engine's sentences for these tell what to type into a job file. Empty for any other problem.
QString asQuestion(const Message& problem) {
    if (problem.code == "model_variant_needed")
        return Tr::tr("Several models look alike inside, and a wrong guess would spoil the result. Say which this is.");
    if (problem.code == "model_part_doubtful")
        return Tr::tr("A file was found that fits, but so do files that would spoil the result. Is it the right one?");
    if (problem.code == "model_part_ambiguous") return Tr::tr("Several files fit. Choose the right one.");
    return problem.code == "model_part_missing" ? Tr::tr("Part of this model was not found. Say where it is.")
                                                : QString();
}

}  // namespace

ModelStep::ModelStep(JobDraft& draft) : m_draft(draft), m_download(new DownloadPanel(draft.library())) {
    m_title->setObjectName("model-title");
    m_takeAdvice = button("take-recommended", Tr::tr("Choose it"),
                          [&draft] { draft.form().chooseRelease(draft.survey().recommended()); });
    m_verdict->addButton(m_takeAdvice);
    QLayout* cards = row({label(Tr::tr("Times for 30 items on"), TextRole::Muted), grow(new CardPicker(draft))});
    auto* list = new ModelList(draft);
    QWidget* findings = card(column(
        {m_title, grow(scrolling(column({m_verdict, new ModelQuestions(draft), m_terms, m_download, m_facts, grow()},
                                        space::kMedium)))},
        space::kMedium));
    setLayout(row({grow(column({cards, grow(list)}), 8), grow(findings, 6)}, space::kMedium));

    draft.watch(this, [this] { refresh(); });
    connect(&draft.survey(), &ModelSurvey::changed, this, &ModelStep::refresh);
    refresh();
    if (!draft.library().isScanning()) draft.library().refresh();
    if (!draft.model().isWaiting()) draft.recheckModel();
}

std::string ModelStep::absentName() const {
    const ModelInspection& check = m_draft.model();
    if (const ReleaseInfo* release = m_draft.release())
        return check.passed() || release->downloaded || m_draft.machine() != nullptr ? "" : release->name;
    const fs::path model = m_draft.form().path("model.path");
    const bool isMissing = check.error() && check.error()->code == "model_missing";
    return isMissing && model.is_relative() ? model.string() : "";
}

void ModelStep::refresh() {
    const ModelInspection& check = m_draft.model();
    const ReleaseInfo* release = m_draft.release();
    const fs::path model = m_draft.form().path("model.path");
    m_title->setText(release != nullptr ? QString::fromStdString(release->title)
                                        : (model.empty() ? Tr::tr("Your choice") : formatSource(model)));
    Facts::List facts = check.passed() ? describeModel(check, m_draft.form().medium()) : Facts::List();
    if (release != nullptr) facts.append({Tr::tr("Licence"), QString::fromStdString(release->licence)});
    m_facts->setFacts(facts);
    m_terms->setMessage(Tone::Warning,
                        describeLicences(m_draft.library(), {release != nullptr ? release->name : absentName()}));
    m_download->setModel(absentName());
    showVerdict();
}

void ModelStep::showVerdict() {
    const ModelInspection& check = m_draft.model();
    const ReleaseInfo* advised = m_draft.library().findRelease(m_draft.survey().recommended());
    const bool advises = advised != nullptr && !m_draft.form().fixes("model.path");
    m_takeAdvice->setVisible(advises);
    if (advises) {
        m_verdict->setMessage(
            Tone::Info,
            Tr::tr("For this goal and these cards, Danlu recommends %1.").arg(QString::fromStdString(advised->title)));
    } else if (const ListedMachine* machine = m_draft.machine(); machine != nullptr && m_draft.release() != nullptr) {
        const bool isThere = m_draft.isDownloaded(*m_draft.release());
        m_verdict->setMessage(
            isThere ? Tone::Success : Tone::Info,
            (isThere ? Tr::tr("%1 has this model already.")
                     : Tr::tr("%1 downloads this model when the job starts. It need not be on this computer."))
                .arg(machine->name()));
    } else if (!absentName().empty()) {
        m_verdict->setMessage(
            Tone::Info, m_draft.release() != nullptr
                            ? Tr::tr("Not downloaded yet. You can go on, and the job will wait for it.")
                            : Tr::tr("This repository is not on this computer. Download it to see what it holds."));
    } else if (check.isWaiting()) {
        m_verdict->setMessage(Tone::Neutral, Tr::tr("Checking the model..."));
    } else if (check.error()) {
        const QString question = asQuestion(*check.error());
        m_verdict->setMessage(question.isEmpty() ? Tone::Danger : Tone::Warning,
                              question.isEmpty() ? say(*check.error()) : question);
    } else if (check.passed()) {
        m_verdict->setMessage(Tone::Success, Tr::tr("This model is complete and ready to finetune."));
    } else if (check.report()) {
        m_verdict->setMessage(Tone::Danger, Tr::tr("Part of this model is missing or cut off. Download it again."));
    } else {
        m_verdict->setMessage(Tone::Neutral, Tr::tr("Choose the model to start from."));
    }
}

}  // namespace danlu
