#include "ui/job/job_page.h"

#include <cmath>

#include "app/draft/next_jobs.h"
#include "app/format.h"
#include "app/history/timetable.h"
#include "app/jobs/job_words.h"
#include "app/preferences/language.h"
#include "ui/job/details_tab.h"
#include "ui/job/dialogs/move_dialog.h"
#include "ui/job/job_charts.h"
#include "ui/job/machine_banner.h"
#include "ui/job/previews/preview_grid.h"
#include "ui/job/previews/preview_panel.h"
#include "ui/job/progress_card.h"
#include "ui/job/results/result_actions.h"
#include "ui/job/results/result_board.h"
#include "ui/job/results/speak_tab.h"
#include "ui/media/presentation.h"
#include "ui/widgets/layout.h"
#include "ui/widgets/tabs.h"

namespace danlu {
namespace {

void offer(QPushButton& button, const std::optional<Remedy>& remedy) {
    button.setVisible(remedy.has_value());
    if (remedy) button.setText(remedy->title);
}

}  // namespace

JobPage::JobPage(Workspace& workspace, Navigator& navigator, std::shared_ptr<JobMonitor> job)
    : m_workspace(workspace), m_navigator(navigator), m_job(std::move(job)) {
    m_status->setObjectName("job-status");
    m_description->setObjectName("job-description");
    m_sendResult = primaryButton("send-result", Tr::tr("Send to ComfyUI"), [this] { m_actions.sendResult(); });
    m_showLog = button("show-log", Tr::tr("Open the log"), [this] { m_actions.openLog(); });
    m_showExport =
        button("show-export", Tr::tr("Show the result"), [this] { openInDesktop(m_job->folder().exported()); });
    m_followUp = button("follow-up", {}, [this] { m_actions.followUp(); });
    m_allWarnings = button("all-warnings", {}, [this] { m_actions.listWarnings(m_allWarnings->text()); });
    // Copies, since applying a remedy refreshes the page.
    m_mendFailure = primaryButton("mend-failure", {}, [this] { m_actions.apply(Remedy(m_failureRemedy.value())); });
    m_mendWarning = button("mend-warning", {}, [this] { m_actions.apply(Remedy(m_warningRemedy.value())); });
    for (QPushButton* action : {m_mendWarning, m_allWarnings}) m_warning->addButton(action);
    for (QPushButton* action : {m_mendFailure, m_showLog, m_followUp, m_showExport, m_sendResult})
        m_outcome->addButton(action);

    m_progressCard = new ProgressCard(workspace, *m_job);
    layOutPage(*this, {buildHeader(), m_failure, m_outcome, new MachineBanner(workspace, navigator, *m_job), m_warning,
                       m_progressCard, grow(buildTabs())});
    connect(&workspace.history, &JobHistory::dataChanged, this, &JobPage::refresh);
    connect(&workspace.history, &JobHistory::modelReset, this, &JobPage::refresh);
    connect(&workspace.machines, &Machines::changed, this, &JobPage::refresh);
    connect(&workspace.trials, &Trials::made, this, &JobPage::refresh);
    followJob(*m_job, this, [this] { refresh(); });
}

JobPage::~JobPage() {
    m_workspace.history.disconnect(this);
    m_workspace.machines.disconnect(this);
    m_workspace.trials.disconnect(this);
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

QLayout* JobPage::buildHeader() {
    m_preview = button("preview-now", Tr::tr("Preview now"), [this] { m_actions.previewNow(); });
    m_save = button("save-now", Tr::tr("Save now"), [this] { m_actions.saveNow(); });
    m_stop = button("stop", Tr::tr("Pause"), [this] { m_actions.request({Command::Kind::Stop}); });
    m_stop->setToolTip(Tr::tr("Saves a checkpoint and frees the devices. You can resume at any time."));
    m_resume = primaryButton("resume", {}, [this] { m_actions.resume(); });
    m_withdraw = button("withdraw", Tr::tr("Leave the queue"), [this] { m_workspace.queue.withdraw(root()); });
    m_more = button("train-more", Tr::tr("Train more..."), [this] { m_actions.trainMore(); });
    m_change = button("change-settings", Tr::tr("Change settings..."), [this] { m_actions.changeSettings(); });
    const std::vector<fs::path> sweep = jobsOfGroup(m_workspace.history, readSubmission(m_job->folder()).group);
    QPushButton* compare =
        button("compare-sweep", Tr::tr("Compare the sweep"), [this, sweep] { m_navigator.showComparison(sweep); });
    if (sweep.size() < 2) compare->hide();
    QPushButton* others = menuButton(
        "job-actions", Tr::tr("More"),
        {{Tr::tr("Open folder"), [this] { openInDesktop(root()); }},
         {Tr::tr("Open the log"), [this] { m_actions.openLog(); }},
         {Tr::tr("Clone as a new job..."), [this] { m_actions.apply({Remedy::Kind::EditCopy}); }},
         {Tr::tr("Move to another machine..."), [this] { moveDialog(window(), m_workspace, root())->open(); }},
         {Tr::tr("Free up space..."), [this] { m_actions.apply({Remedy::Kind::FreeSpace}); }},
         {Tr::tr("Save diagnostics..."), [this] { m_actions.saveDiagnostics(); }},
         {Tr::tr("Delete with its files..."), [this] { m_actions.deleteJob(); }}});
    return row({grow(column({row({m_title, m_status, grow()}, space::kMedium), m_description}, 0)), compare, m_preview,
                m_save, m_stop, m_more, m_withdraw, m_change, m_resume, others});
}

QWidget* JobPage::buildTabs() {
    const bool speaks = presentationOf(m_medium).results.speaks;
    if (int& tab = m_workspace.jobTab; tab < 0 || (tab == JobActions::SpeakTab && !speaks))
        tab = speaks && m_job->status() == JobStatus::Finished ? JobActions::SpeakTab : JobActions::OverviewTab;
    std::function<QWidget*()> buildSpeak;
    if (speaks) buildSpeak = [this] { return new SpeakTab(m_workspace, *m_job); };
    return new Tabs(
        {{"tab-overview", Tr::tr("Overview"), [this] { return buildOverview(); }},
         {"tab-speak", Tr::tr("Hear the voice"), buildSpeak},
         {"tab-previews", Tr::tr("Previews"), [this] { return buildPreviews(); }},
         {"tab-checkpoints", Tr::tr("Compare and export"),
          [this] { return new ResultBoard(m_workspace, m_navigator, {{m_job.get()}}); }},
         {"tab-charts", Tr::tr("Charts"), [this] { return chartsTab(*m_job); }},
         {"tab-details", Tr::tr("Notes and settings"), [this] { return detailsTab(m_workspace.history, *m_job); }}},
        m_workspace.jobTab);
}

QWidget* JobPage::buildOverview() {
    const Cell second = hasAccuracy(*m_job) ? grow(accuracyCard(*m_job)) : Cell(memoryGauge(*m_job));
    return group(row({grow(new PreviewPanel(*m_job, m_workspace.sound), 6),
                      grow(column({grow(lossCard(*m_job)), second}, space::kMedium), 5)},
                     space::kMedium));
}

QWidget* JobPage::buildPreviews() {
    QPushButton* change =
        button("change-prompts", Tr::tr("Change the prompts..."), [this] { m_actions.changePrompts(); });
    // An engine that is starting or ending would drop them.
    followJob(*m_job, change, [this, change] {
        change->setEnabled(m_job->status() != JobStatus::Starting && m_job->status() != JobStatus::Stopping);
    });
    return previewBoard(*m_job, m_workspace.sound, change);
}

JobStatus JobPage::status() const {
    const bool waits = m_workspace.history.recordOf(root()).ticket > 0 && !isActive(m_job->status());
    return waits ? JobStatus::Queued : m_job->status();
}

void JobPage::refresh() {
    // A job that names only its model shows its medium once the engine has filled in the rest. Only the engine knows
    // whether the part that trains has an accuracy.
    const bool isOutdated =
        m_job->medium() != m_medium || m_job->mayPredictTokens() != m_mayPredictTokens || m_job->machine() != m_machine;
    if (isOutdated && !isHidden()) return m_navigator.showPage(Page::Job);
    const bool hasJustFinished = isActive(std::exchange(m_shownStatus, status())) && status() == JobStatus::Finished;
    // A user who is on another tab is doing something there.
    if (hasJustFinished && m_workspace.jobTab == JobActions::OverviewTab) {
        if (auto* speak = findChild<QAbstractButton*>("tab-speak")) speak->setChecked(true);
    }
    m_title->setText(m_workspace.history.recordOf(root()).title());
    m_status->setStatus(toneOf(status()), statusName(status()));
    QString description = describeJob(*m_job);
    if (const double elapsed = m_job->progress().elapsed; status() == JobStatus::Finished && elapsed >= 1)
        description += " · " + Tr::tr("took %1").arg(formatDuration(std::floor(elapsed)));
    if (const QString cost = m_machine != nullptr ? describeCost(*m_job, readSubmission(m_job->folder())) : "";
        !cost.isEmpty())
        description += " · " + cost;
    if (m_machine != nullptr && m_machine->willShutDown() && m_workspace.history.recordOf(root()).isUnderWay())
        description += " · " + Tr::tr("shuts down after its last job");
    m_description->setText(description);
    if (const auto failure = m_workspace.queue.failureOf(root()); std::exchange(m_launchFailure, failure) != failure)
        m_failure->setMessage(Tone::Danger, failure ? say(*failure) : QString());
    const bool lostCheckpoints = !isActive(status()) && m_job->hasLostItsCheckpoints();
    showButtons(lostCheckpoints);
    m_progressCard->setVisible(status() != JobStatus::Finished);
    showOutcome(lostCheckpoints);
    showWarnings();
}

void JobPage::showWarnings() {
    const std::vector<Message>& warnings = m_job->progress().warnings;
    m_warning->setMessage(Tone::Warning, warnings.empty() ? QString() : say(warnings.back()));
    m_warningRemedy = warnings.empty() ? std::nullopt : remedyForWarning(*m_job, warnings.back());
    offer(*m_mendWarning, m_warningRemedy);
    m_allWarnings->setText(Tr::tr("All %1 warnings").arg(warnings.size()));
    m_allWarnings->setVisible(warnings.size() > 1);
}

void JobPage::showButtons(bool lostCheckpoints) {
    const JobStatus status = this->status();
    const bool active = isActive(status);
    m_stop->setVisible(active);
    // Sending a job can take long, and is stopped too.
    m_stop->setEnabled(status == JobStatus::Running || (status == JobStatus::Starting && m_job->remote()));
    for (const auto& [action, command] :
         {std::pair{m_preview, Command::Kind::Preview}, {m_save, Command::Kind::Save}}) {
        action->setVisible(active);
        action->setEnabled(status == JobStatus::Running && !m_job->awaits(command));
    }
    if (status == JobStatus::Stopped && Trials::owedBy(*m_job)) {
        m_preview->show();
        m_preview->setEnabled(true);
    }
    m_more->setVisible(!lostCheckpoints && status == JobStatus::Finished);
    m_withdraw->setVisible(status == JobStatus::Queued);
    m_resume->setVisible(!lostCheckpoints && !m_job->hasLostItsMachine() &&
                         (status == JobStatus::NotStarted || status == JobStatus::Stopped ||
                          status == JobStatus::Interrupted || status == JobStatus::Failed));
    m_change->setHidden(m_resume->isHidden() && status != JobStatus::Queued);
    m_resume->setText(status == JobStatus::NotStarted ? Tr::tr("Start training") : Tr::tr("Resume"));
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
    } else if (status == JobStatus::Interrupted && !m_job->hasLostItsMachine()) {
        text = Tr::tr("The engine ended unexpectedly. Resume goes on from step %1.").arg(progress.savedStep);
    }
    m_outcome->setMessage(toneOf(status), text);
    offer(*m_mendFailure, m_failureRemedy);
    m_showExport->setVisible(status == JobStatus::Finished);
    m_sendResult->setVisible(status == JobStatus::Finished && hasReadyAdapters(*m_job));
    const std::optional<FollowUp> next = status == JobStatus::Finished ? followUpOf(*m_job) : std::nullopt;
    m_followUp->setVisible(next.has_value());
    if (next) {
        m_followUp->setText(next->title);
        m_followUp->setToolTip(next->explanation);
    }
    m_showLog->setVisible(status == JobStatus::Failed || status == JobStatus::Interrupted);
}

}  // namespace danlu
