// What the job page's buttons do.

#include <QFileDialog>
#include <QInputDialog>

#include "app/draft/setting_text.h"
#include "app/format.h"
#include "app/host/diagnostics.h"
#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "ui/job/job_page.h"
#include "ui/job/reclaim_dialog.h"
#include "ui/widgets/layout.h"

namespace danlu {

void JobPage::resume(const Json& changes) {
    m_failure->attempt([&] {
        if (!changes.empty()) m_job->amend(changes);
        m_workspace.queue.submit(root());
    });
}

void JobPage::request(const Command& command) {
    m_failure->attempt([&] { m_job->send(command); });
}

void JobPage::trainMore() {
    const int done = m_job->progress().step;
    const auto most = static_cast<int>(findSetting("train.steps").maximum);
    bool accepted = false;
    const int total = QInputDialog::getInt(window(), Tr::tr("Train more"),
                                           Tr::tr("The result of step %1 is kept. Go on until step:").arg(done),
                                           2 * done, done + 1, most, 100, &accepted);
    if (accepted) resume({{"train.steps", total}});
}

void JobPage::trainFlowNext() {
    // The result's own folder stays as it is when this job trains more, as export/ does not.
    const std::vector<JobResult> results = Ledger::resultsOf(m_job->folder());
    const bool isKept = !results.empty() && isTaken(results.back().folder);
    Json values{{"goal", "voice"},
                {"train.part", "flow"},
                {"model.path", (isKept ? results.back().folder : m_job->folder().exported()).string()},
                {"output", root().string() + "-flow"}};
    // The rest were filled in for the language model.
    for (const auto& [key, value] : m_job->settings().items()) {
        const bool isAboutPreviews =
            key == "preview.prompts" || key == "preview.speaker" || key.starts_with("preview.reference");
        if (key.starts_with("data.") || key == "parallel.devices" || isAboutPreviews) values[key] = value;
    }
    m_workspace.draft.load(values);
    m_navigator.showWizard(WizardStep::Hardware);
}

void JobPage::changePrompts() {
    const Setting& setting = findSetting("preview.prompts");
    bool accepted = false;
    const QString text = QInputDialog::getMultiLineText(window(), say(setting.label()), Tr::tr("One on each line"),
                                                        textOf(setting, m_job->setting(setting.key)), &accepted);
    if (!accepted || text.trimmed().isEmpty()) return;
    JobFile typed;
    setFromText(typed, setting, text, {});
    if (isActive(m_job->status())) return request({Command::Kind::Prompts, typed.at(setting.key)});
    m_failure->attempt([&] { m_job->amend(typed.values()); });
}

void JobPage::apply(const Remedy& remedy) {
    switch (remedy.kind) {
        case Remedy::Kind::Resume:
            return resume(remedy.settings);
        case Remedy::Kind::EditCopy:
            m_workspace.draft.load(m_job->settings());
            return m_navigator.showWizard(WizardStep::Hardware);
        case Remedy::Kind::ShowDataset:
            m_workspace.dataset.open(toPath(formatValue(m_job->setting("data.path"))));
            return m_navigator.showPage(Page::Dataset);
        case Remedy::Kind::ShowBest:
            m_workspace.jobTab = kCheckpointsTab;
            m_workspace.comparedStep = remedy.step;
            return m_navigator.showPage(Page::Job);
        case Remedy::Kind::FreeSpace:
            break;
    }
    // A running job's own files cannot go, but the history shows which others are large.
    if (isActive(m_job->status())) return m_navigator.showPage(Page::History);
    std::vector<fs::path> jobs;
    std::ranges::transform(m_workspace.history.records(), std::back_inserter(jobs), &JobRecord::folder);
    QDialog* dialog = reclaimDialog(window(), m_job->folder(), m_workspace.queue.hasWork(), jobs);
    connect(dialog, &QDialog::accepted, this, [this] { m_navigator.showPage(Page::Job); });
    dialog->open();
}

void JobPage::openLog() const {
    const fs::path log = engineLog(m_job->folder());
    openInDesktop(sizeOfFile(log) > 0 ? log : m_job->folder().events());
}

void JobPage::saveDiagnostics() {
    const QString file =
        QFileDialog::getSaveFileName(window(), Tr::tr("Save diagnostics"), "danlu-diagnostics.json", "*.json");
    if (file.isEmpty()) return;
    m_failure->attempt([&] {
        writeFileAtomically(toPath(file), toLine(diagnosticsOf(*m_job)));
        m_failure->setMessage(Tone::Success,
                              Tr::tr("Saved %1. It holds no captions, prompts, paths or access tokens.").arg(file));
    });
}

void JobPage::listWarnings() {
    QDialog dialog(window());
    dialog.setWindowTitle(m_allWarnings->text());
    QBoxLayout* list = column({});
    for (const Message& warning : m_job->progress().warnings) list->addWidget(paragraph(say(warning)));
    list->addStretch(1);
    layOutPage(dialog, {grow(scrolling(list)),
                        row({grow(), button("close", Tr::tr("Close"), [&dialog] { dialog.accept(); })})});
    dialog.resize(640, 360);
    dialog.exec();
}

}  // namespace danlu
