#include "ui/job/job_actions.h"

#include <QFileDialog>
#include <QInputDialog>
#include <QPointer>

#include "app/draft/next_jobs.h"
#include "app/format.h"
#include "app/host/diagnostics.h"
#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "base/error.h"
#include "ui/job/reclaim_dialog.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {

void JobActions::resume() {
    m_outcome.attempt([&] { m_workspace.queue.submit(m_job.folder().root()); });
}

void JobActions::request(const Command& command) {
    m_outcome.attempt([&] { m_job.send(command); });
}

void JobActions::trainMore() {
    const int done = m_job.progress().step;
    const auto most = static_cast<int>(findSetting("train.steps").maximum);
    bool accepted = false;
    const int total = QInputDialog::getInt(window(), Tr::tr("Train more"),
                                           Tr::tr("The result of step %1 is kept. Go on until step:").arg(done),
                                           2 * done, done + 1, most, 100, &accepted);
    if (!accepted) return;
    m_outcome.attempt([&] {
        m_job.extendTo(total);
        m_workspace.queue.submit(m_job.folder().root());
    });
}

void JobActions::followUp() {
    const std::optional<FollowUp> next = followUpOf(m_job);
    if (!next) return;
    m_workspace.draft.form().load(next->values);
    m_navigator.showWizard(WizardStep::Hardware);
}

void JobActions::changePrompts() {
    const SettingValue prompts = m_job.setting("preview.prompts");
    bool accepted = false;
    const QString text = QInputDialog::getMultiLineText(window(), prompts.label(), Tr::tr("One on each line"),
                                                        prompts.text(), &accepted);
    if (accepted && !text.trimmed().isEmpty()) m_outcome.attempt([&] { m_job.changePrompts(text); });
}

void JobActions::apply(const Remedy& remedy) {
    switch (remedy.kind) {
        case Remedy::Kind::Resume:
            m_outcome.attempt([&] {
                m_job.amend(remedy.settings);
                m_workspace.queue.submit(m_job.folder().root());
            });
            return;
        case Remedy::Kind::EditCopy:
            loadClone(m_workspace.draft.form(), m_job);
            return m_navigator.showWizard(WizardStep::Hardware);
        case Remedy::Kind::ShowDataset:
            m_workspace.dataset.open(m_job.setting("data.path").path());
            return m_navigator.showPage(Page::Dataset);
        case Remedy::Kind::ShowBest:
            m_workspace.jobTab = kCheckpointsTab;
            m_workspace.comparedStep = remedy.step;
            return m_navigator.showPage(Page::Job);
        case Remedy::Kind::FreeSpace:
            return freeSpace();
    }
}

void JobActions::freeSpace() {
    // A running job's own files cannot go, but the history shows which others are large.
    if (isActive(m_job.status())) return m_navigator.showPage(Page::History);
    std::vector<fs::path> jobs;
    std::ranges::transform(m_workspace.history.records(), std::back_inserter(jobs), &JobRecord::folder);
    QDialog* dialog = reclaimDialog(window(), m_job.folder(), m_workspace.queue.hasWork(), jobs);
    QObject::connect(dialog, &QDialog::accepted, &m_outcome, [this] { m_navigator.showPage(Page::Job); });
    dialog->open();
}

void JobActions::openLog() const {
    openInDesktop(logOf(m_job.folder()));
}

void JobActions::saveDiagnostics() {
    const QString file =
        QFileDialog::getSaveFileName(window(), Tr::tr("Save diagnostics"), "danlu-diagnostics.json", "*.json");
    if (file.isEmpty()) return;
    m_outcome.attempt([&] {
        const std::shared_ptr<JobMonitor> job = m_workspace.history.open(m_job.folder().root());
        // Looking at the hardware may outlast the page or the window, so what is known already is saved first.
        writeFileAtomically(toPath(file), diagnosticsOf(*job, job->host().knownMachine().value_or(Machine())));
        const auto complete = [job, file, outcome = QPointer<Banner>(&m_outcome)](const Machine& machine) {
            try {
                writeFileAtomically(toPath(file), diagnosticsOf(*job, machine));
                if (outcome.isNull()) return;
                outcome->setMessage(
                    Tone::Success,
                    Tr::tr("Saved %1. It holds no captions, prompts, paths or access tokens.").arg(file));
            } catch (const std::exception& error) {
                if (!outcome.isNull()) outcome->setMessage(Tone::Danger, say(describe(error)));
            }
        };
        job->host().askMachine(&m_workspace.history, complete);
    });
}

void JobActions::listWarnings(const QString& title) const {
    QDialog dialog(window());
    dialog.setWindowTitle(title);
    QBoxLayout* list = column({});
    for (const Message& warning : m_job.progress().warnings) list->addWidget(paragraph(say(warning)));
    list->addStretch(1);
    layOutPage(dialog, {grow(scrolling(list)),
                        row({grow(), button("close", Tr::tr("Close"), [&dialog] { dialog.accept(); })})});
    dialog.resize(640, 360);
    dialog.exec();
}

}  // namespace danlu
