#include "ui/job/job_actions.h"

#include <QFileDialog>
#include <QInputDialog>
#include <QPointer>
#include <cmath>

#include "app/draft/next_jobs.h"
#include "app/format.h"
#include "app/history/timetable.h"
#include "app/host/diagnostics.h"
#include "app/jobs/job_files.h"
#include "app/machines/machine_words.h"
#include "app/preferences/language.h"
#include "base/error.h"
#include "ui/job/dialogs/delete_dialog.h"
#include "ui/job/dialogs/reclaim_dialog.h"
#include "ui/job/dialogs/settings_dialog.h"
#include "ui/job/results/result_actions.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {

void JobActions::resume() {
    m_outcome.attempt([&] { m_workspace.queue.submit(m_job.folder().root()); });
}

void JobActions::request(const Command& command) {
    m_outcome.attempt([&] { m_job.send(command); });
}

void JobActions::saveNow() {
    request({Command::Kind::Save});
    if (hasReadyAdapters(m_job) && !m_job.awaits(Command::Kind::Preview)) request({Command::Kind::Preview});
}

void JobActions::previewNow() {
    if (isActive(m_job.status())) return request({Command::Kind::Preview});
    // Where another job has the devices, the tab says so.
    const std::optional<Trial> trial = Trials::owedBy(m_job);
    if (trial && !m_workspace.queue.wouldWait(m_job.sidePlacement())) m_workspace.trials.make(m_job, *trial);
    m_workspace.jobTab = CheckpointsTab;
    m_navigator.showPage(Page::Job);
}

void JobActions::changeSettings() {
    (new SettingsDialog(window(), m_workspace, m_workspace.history.open(m_job.folder().root())))->open();
}

void JobActions::sendResult() {
    const std::optional<int> step = stepOfResult(m_job.folder(), m_job.progress().exportedSteps);
    sendToComfy(m_workspace, m_job, step.value_or(m_job.progress().step), m_outcome);
}

void JobActions::deleteJob() {
    QDialog* dialog = deleteDialog(window(), m_workspace, m_job.folder().root());
    QObject::connect(dialog, &QDialog::finished, &m_outcome, [this] {
        if (!m_workspace.history.lists(m_job.folder().root())) m_navigator.showPage(Page::History);
    });
    dialog->open();
}

void JobActions::trainMore() {
    const int done = m_job.progress().step;
    const std::optional<double> pace = m_job.progress().secondsPerStep();
    const std::optional<double> wait = Timetable(m_workspace.history, m_workspace.queue).waitFor(m_job.placement());
    QInputDialog dialog(window());
    const auto explain = [&](int steps) {
        QString words = Tr::tr("The result of step %1 is kept.").arg(done);
        if (pace) {
            const double seconds = std::ceil(*pace * (steps - done));
            words += '\n' + Tr::tr("takes about %1").arg(formatDuration(seconds));
            if (wait) words += " · " + Tr::tr("ends at %1").arg(formatTimeIn(*wait + seconds));
            const QString cost = m_job.machine() != nullptr ? formatCost(m_job.machine()->entry(), seconds) : QString();
            if (!cost.isEmpty()) words += " · " + Tr::tr("costs about %1").arg(cost);
        }
        dialog.setLabelText(words + "\n\n" + Tr::tr("Go on until step:"));
    };
    dialog.setWindowTitle(Tr::tr("Train more"));
    dialog.setIntRange(done + 1, static_cast<int>(findSetting("train.steps").maximum));
    dialog.setIntStep(100);
    dialog.setIntValue(2 * done);
    QObject::connect(&dialog, &QInputDialog::intValueChanged, &dialog, explain);
    explain(dialog.intValue());
    if (dialog.exec() != QDialog::Accepted) return;
    const int total = dialog.intValue();
    m_outcome.attempt([&] {
        m_job.extendTo(total);
        m_workspace.queue.submit(m_job.folder().root());
    });
}

void JobActions::followUp() {
    const std::optional<FollowUp> next = followUpOf(m_job);
    if (!next) return;
    m_workspace.draft.form().load(next->values);
    m_workspace.draft.form().setMachine(m_job.machineId());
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
            m_workspace.jobTab = CheckpointsTab;
            m_workspace.comparedStep = remedy.step;
            return m_navigator.showPage(Page::Job);
        case Remedy::Kind::ShowMachine:
            return m_navigator.showPage(Page::Machines);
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
        if (!job->machineId().isEmpty()) {
            // The machine may be what is wrong, so it is not waited for.
            const auto seen = job->machine() != nullptr ? job->machine()->hardware() : std::nullopt;
            writeFileAtomically(toPath(file), diagnosticsOf(*job, seen ? seen->machine : Machine()));
            return m_outcome.setMessage(
                Tone::Success,
                Tr::tr("Saved %1. It holds no captions, prompts, paths, addresses or access tokens.").arg(file));
        }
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
