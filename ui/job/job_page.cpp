#include "ui/job/job_page.h"

#include <cmath>

#include "app/draft/next_jobs.h"
#include "app/format.h"
#include "app/preferences/language.h"
#include "base/installation.h"
#include "ui/job/checkpoints_tab.h"
#include "ui/job/details_tab.h"
#include "ui/job/job_charts.h"
#include "ui/job/preview_grid.h"
#include "ui/job/preview_panel.h"
#include "ui/media/presentation.h"
#include "ui/widgets/layout.h"
#include "ui/widgets/tabs.h"

namespace danlu {
namespace {

QString describeJob(const JobMonitor& job) {
    const fs::path model = job.setting("model.path").path();
    QStringList parts{model == kStarter ? Tr::tr("Starter (a miniature for learning the app)") : formatSource(model),
                      job.setting("train.part").described(), job.setting("train.method").described()};
    if (const auto& plan = job.progress().plan) {
        const std::size_t devices = plan->ranks.size();
        parts << (devices == 1 ? Tr::tr("1 device")
                               : Tr::tr("stage %1 on %2 devices").arg(plan->chosen.stage).arg(devices));
    }
    parts.removeAll(QString());
    return parts.join(" · ");
}

QString describePhase(const JobMonitor& job) {
    const JobProgress& progress = job.progress();
    if (job.status() == JobStatus::Stopping) return Tr::tr("Saving and pausing...");
    if (!isActive(job.status())) return statusName(job.status());
    if (job.status() != JobStatus::Starting && !progress.phase.phase.empty()) {
        QString sentence = Tr::tr("%1...").arg(say({"phase." + progress.phase.phase}));
        if (progress.phase.total <= 1) return sentence;
        return QString("%1  %2 / %3")
            .arg(sentence, QString::number(progress.phase.done), QString::number(progress.phase.total));
    }
    const bool training = job.status() == JobStatus::Running && progress.step > progress.resumedAt;
    return training ? Tr::tr("Training...") : Tr::tr("Starting the engine...");
}

QString describeResult(const JobProgress& progress) {
    const QString last = QString::number(progress.step);
    const QString result = toQString(progress.exported.has_extension() ? progress.exported : progress.exported / "");
    const std::vector<int>& steps = progress.exportedSteps;
    if (steps == std::vector{progress.step})
        return Tr::tr("Done at step %1. Your result is %2 in the job's folder.").arg(last, result);
    return (steps.size() == 1
                ? Tr::tr("Done at step %1. Your result, %2 in the job's folder, is step %3, which validated best.")
                : Tr::tr("Done at step %1. Your result, %2 in the job's folder, is the average of steps %3."))
        .arg(last, result, formatSteps(steps));
}

void offer(QPushButton& button, const std::optional<Remedy>& remedy) {
    button.setVisible(remedy.has_value());
    if (remedy) button.setText(remedy->title);
}

}  // namespace

JobPage::JobPage(Workspace& workspace, Navigator& navigator, std::shared_ptr<JobMonitor> job)
    : m_workspace(workspace), m_navigator(navigator), m_job(std::move(job)) {
    m_status->setObjectName("job-status");
    m_phase->setObjectName("job-phase");
    m_pace->setObjectName("job-pace");
    m_progress->setAccessibleName(Tr::tr("Steps"));
    m_showLog = button("show-log", Tr::tr("Open the log"), [this] { m_actions.openLog(); });
    m_showExport =
        button("show-export", Tr::tr("Show the result"), [this] { openInDesktop(m_job->folder().exported()); });
    m_followUp = button("follow-up", {}, [this] { m_actions.followUp(); });
    m_allWarnings = button("all-warnings", {}, [this] { m_actions.listWarnings(m_allWarnings->text()); });
    // Copies, since applying a remedy refreshes the page.
    m_mendFailure = primaryButton("mend-failure", {}, [this] { m_actions.apply(Remedy(m_failureRemedy.value())); });
    m_mendWarning = button("mend-warning", {}, [this] { m_actions.apply(Remedy(m_warningRemedy.value())); });
    for (QPushButton* action : {m_mendWarning, m_allWarnings}) m_warning->addButton(action);
    for (QPushButton* action : {m_mendFailure, m_showLog, m_followUp, m_showExport}) m_outcome->addButton(action);

    m_progressCard = card(column({row({grow(m_phase), m_pace}), m_progress}), space::kMedium);
    layOutPage(*this, {buildHeader(), m_failure, m_outcome, m_warning, m_progressCard, grow(buildTabs())});
    connect(&workspace.history, &JobHistory::dataChanged, this, &JobPage::refresh);
    connect(&workspace.history, &JobHistory::modelReset, this, &JobPage::refresh);
    followJob(*m_job, this, [this] { refresh(); });
}

JobPage::~JobPage() {
    m_workspace.history.disconnect(this);
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

QLayout* JobPage::buildHeader() {
    m_preview = button("preview-now", Tr::tr("Preview now"), [this] { m_actions.request({Command::Kind::Preview}); });
    m_save = button("save-now", Tr::tr("Save now"), [this] { m_actions.request({Command::Kind::Save}); });
    m_stop = button("stop", Tr::tr("Pause"), [this] { m_actions.request({Command::Kind::Stop}); });
    m_stop->setToolTip(Tr::tr("Saves a checkpoint and frees the devices. You can resume at any time."));
    m_resume = primaryButton("resume", {}, [this] { m_actions.resume(); });
    m_withdraw = button("withdraw", Tr::tr("Leave the queue"), [this] { m_workspace.queue.withdraw(root()); });
    m_more = button("train-more", Tr::tr("Train more..."), [this] { m_actions.trainMore(); });
    QPushButton* others =
        menuButton("job-actions", Tr::tr("More"),
                   {{Tr::tr("Open folder"), [this] { openInDesktop(root()); }},
                    {Tr::tr("Open the log"), [this] { m_actions.openLog(); }},
                    {Tr::tr("Clone as a new job..."), [this] { m_actions.apply({Remedy::Kind::EditCopy}); }},
                    {Tr::tr("Free up space..."), [this] { m_actions.apply({Remedy::Kind::FreeSpace}); }},
                    {Tr::tr("Save diagnostics..."), [this] { m_actions.saveDiagnostics(); }}});
    return row({grow(column({row({m_title, m_status, grow()}, space::kMedium), m_description}, 0)), m_preview, m_save,
                m_stop, m_more, m_withdraw, m_resume, others});
}

QWidget* JobPage::buildTabs() {
    return new Tabs(
        {{"tab-overview", Tr::tr("Overview"), [this] { return buildOverview(); }},
         {"tab-previews", Tr::tr("Previews"), [this] { return buildPreviews(); }},
         {"tab-checkpoints", Tr::tr("Compare and export"),
          [this] { return new CheckpointsTab(m_workspace, m_navigator, *m_job); }},
         {"tab-charts", Tr::tr("Charts"), [this] { return chartsTab(*m_job); }},
         {"tab-details", Tr::tr("Notes and settings"), [this] { return detailsTab(m_workspace.history, *m_job); }}},
        m_workspace.jobTab);
}

QWidget* JobPage::buildOverview() {
    QWidget* second = hasAccuracy(*m_job) ? accuracyCard(*m_job) : memoryCard(*m_job);
    return group(row({grow(new PreviewPanel(*m_job, m_workspace.sound), 6),
                      grow(column({grow(lossCard(*m_job)), grow(second)}, space::kMedium), 5)},
                     space::kMedium));
}

QWidget* JobPage::buildPreviews() {
    QLabel* hint = elidedLabel(presentationOf(m_medium).previews.gridHint, TextRole::Muted);
    QPushButton* change =
        button("change-prompts", Tr::tr("Change the prompts..."), [this] { m_actions.changePrompts(); });
    // An engine that is starting or ending would drop them.
    followJob(*m_job, change, [this, change] {
        change->setEnabled(m_job->status() != JobStatus::Starting && m_job->status() != JobStatus::Stopping);
    });
    return card(column({row({grow(hint), change}), grow(previewBoard(*m_job, m_workspace.sound))}), space::kMedium);
}

JobStatus JobPage::status() const {
    const bool waits = m_workspace.history.recordOf(root()).ticket > 0 && !isActive(m_job->status());
    return waits ? JobStatus::Queued : m_job->status();
}

void JobPage::refresh() {
    // A job that names only its model shows its medium once the engine has filled in the rest. Only the engine knows
    // whether the part that trains has an accuracy.
    const bool isOutdated = m_job->medium() != m_medium || m_job->mayPredictTokens() != m_mayPredictTokens;
    if (isOutdated && !isHidden()) return m_navigator.showPage(Page::Job);
    m_title->setText(m_workspace.history.recordOf(root()).title());
    m_status->setStatus(toneOf(status()), statusName(status()));
    m_description->setText(describeJob(*m_job));
    if (const auto failure = m_workspace.queue.failureOf(root()); std::exchange(m_launchFailure, failure) != failure)
        m_failure->setMessage(Tone::Danger, failure ? say(*failure) : QString());
    const bool lostCheckpoints = !isActive(status()) && m_job->hasLostItsCheckpoints();
    showButtons(lostCheckpoints);
    showProgress();
    showOutcome(lostCheckpoints);
    showWarnings();
}

void JobPage::showWarnings() {
    const std::vector<Message>& warnings = m_job->progress().warnings;
    m_warning->setMessage(Tone::Warning, warnings.empty() ? QString() : say(warnings.back()));
    m_warningRemedy = warnings.empty() ? std::nullopt : remedyForWarning(warnings.back());
    offer(*m_mendWarning, m_warningRemedy);
    m_allWarnings->setText(Tr::tr("All %1 warnings").arg(warnings.size()));
    m_allWarnings->setVisible(warnings.size() > 1);
}

void JobPage::showButtons(bool lostCheckpoints) {
    const JobStatus status = this->status();
    const bool active = isActive(status);
    m_stop->setVisible(active);
    m_stop->setEnabled(status == JobStatus::Running);
    for (const auto& [action, command] :
         {std::pair{m_preview, Command::Kind::Preview}, {m_save, Command::Kind::Save}}) {
        action->setVisible(active);
        action->setEnabled(status == JobStatus::Running && !m_job->awaits(command));
    }
    m_more->setVisible(!lostCheckpoints && status == JobStatus::Finished);
    m_withdraw->setVisible(status == JobStatus::Queued);
    m_resume->setVisible(!lostCheckpoints && (status == JobStatus::NotStarted || status == JobStatus::Stopped ||
                                              status == JobStatus::Interrupted || status == JobStatus::Failed));
    m_resume->setText(status == JobStatus::NotStarted ? Tr::tr("Start training") : Tr::tr("Resume"));
}

void JobPage::showProgress() {
    const JobProgress& progress = m_job->progress();
    const bool running = m_job->status() == JobStatus::Running;
    m_progressCard->setVisible(status() != JobStatus::Finished);
    m_phase->setText(status() == JobStatus::Queued ? Tr::tr("Waiting for its devices...") : describePhase(*m_job));
    const bool preparing = running && progress.step == 0 && progress.phase.total > 0;
    setProgress(*m_progress, preparing ? progress.phase.done : progress.step,
                preparing ? progress.phase.total : progress.totalSteps);

    QStringList parts;
    if (progress.totalSteps > 0) parts << Tr::tr("Step %1 of %2").arg(progress.step).arg(progress.totalSteps);
    if (const auto seconds = progress.stepSeconds()) parts << Tr::tr("%1 per step").arg(formatDuration(*seconds));
    if (running && progress.savedStep > 0) parts << Tr::tr("saved at step %1").arg(progress.savedStep);
    if (const auto left = progress.secondsLeft(); running && left) {
        parts << Tr::tr("about %1 left").arg(formatDuration(std::ceil(*left)));
    }
    m_pace->setText(parts.join(" · "));
}

void JobPage::showOutcome(bool lostCheckpoints) {
    const JobProgress& progress = m_job->progress();
    const JobStatus status = this->status();
    m_failureRemedy.reset();
    QString text;
    if (status == JobStatus::Finished) {
        text = describeResult(progress);
    } else if (status == JobStatus::Missing) {
        text = Tr::tr("%1 is gone. If you moved it, drop it on this window.").arg(formatPath(root()));
    } else if (lostCheckpoints) {
        text = say({"checkpoints_deleted"});
        m_failureRemedy = Remedy{Remedy::Kind::EditCopy, Tr::tr("Clone as a new job...")};
    } else if (status == JobStatus::Failed && progress.error) {
        text = say(*progress.error);
        m_failureRemedy = remedyForFailure(*m_job, *progress.error);
    } else if (status == JobStatus::Interrupted) {
        text = Tr::tr("The engine ended unexpectedly. Resume goes on from step %1.").arg(progress.savedStep);
    }
    m_outcome->setMessage(toneOf(status), text);
    offer(*m_mendFailure, m_failureRemedy);
    m_showExport->setVisible(status == JobStatus::Finished);
    const std::optional<FollowUp> next = status == JobStatus::Finished ? followUpOf(*m_job) : std::nullopt;
    m_followUp->setVisible(next.has_value());
    if (next) {
        m_followUp->setText(next->title);
        m_followUp->setToolTip(next->explanation);
    }
    m_showLog->setVisible(status == JobStatus::Failed || status == JobStatus::Interrupted);
}

}  // namespace danlu
