#include "ui/job/machine_banner.h"

#include <algorithm>

#include "app/format.h"
#include "app/machines/machine_words.h"
#include "app/preferences/language.h"
#include "ui/history/active_jobs.h"
#include "ui/job/dialogs/move_dialog.h"
#include "ui/widgets/controls.h"

namespace danlu {
namespace {

QString wordsOfSilence(JobStatus status) {
    if (status == JobStatus::Running)
        return Tr::tr(
            "Nothing heard from %1 since %2. Training needs no connection, and this page catches up by itself.");
    if (status == JobStatus::Stopping)
        return Tr::tr(
            "Nothing heard from %1 since %2. The job trains on until the pause gets through, and Danlu keeps trying.");
    return Tr::tr("Nothing heard from %1 since %2. Danlu keeps trying.");
}

}  // namespace

MachineBanner::MachineBanner(Workspace& workspace, Navigator& navigator, const JobMonitor& job)
    : Banner("job-machine"),
      m_workspace(workspace),
      m_job(job),
      m_retry(button("reconnect", Tr::tr("Try now"),
                     [&job] {
                         if (job.machine() != nullptr) job.machine()->look();
                     })),
      m_showMachine(
          button("show-machine", Tr::tr("Show the machine"), [&navigator] { navigator.showPage(Page::Machines); })),
      m_move(button("move-job", Tr::tr("Move..."),
                    [this] { moveDialog(window(), m_workspace, m_job.folder().root())->open(); })),
      m_cancelMove(button("cancel-move", {}, [this] { m_workspace.moves.cancel(m_job.folder().root()); })),
      m_keepOn(button("keep-on", Tr::tr("Keep it on"), [this] {
          if (m_job.machine() != nullptr) attempt([this] { m_workspace.shutdowns.request(*m_job.machine(), false); });
      })) {
    for (QPushButton* action : {m_retry, m_showMachine, m_move, m_cancelMove, m_keepOn}) addButton(action);
    connect(&job, &JobMonitor::changed, this, &MachineBanner::refresh);
    connect(&workspace.moves, &JobMoves::changed, this, &MachineBanner::refresh);
    connect(&workspace.machines, &Machines::changed, this, &MachineBanner::refresh);
    // Its first call comes once the banner has a parent, without which it would open as a window.
    followTimetable(workspace, this, [this] { refresh(); });
}

void MachineBanner::refresh() {
    Notice notice = aboutMove();
    if (notice.text.isEmpty()) notice = aboutLink();
    if (notice.text.isEmpty()) notice = aboutShutdown();
    m_cancelMove->setText(notice.tone == Tone::Danger ? Tr::tr("Close") : Tr::tr("Leave it there"));
    for (QPushButton* action : {m_retry, m_showMachine, m_move, m_cancelMove, m_keepOn})
        action->setVisible(std::ranges::count(notice.buttons, action) > 0);
    setMessage(notice.tone, notice.text);
}

MachineBanner::Notice MachineBanner::aboutMove() const {
    const fs::path& folder = m_job.folder().root();
    if (const std::optional<Message> failure = m_workspace.moves.failureOf(folder))
        return {Tone::Danger, say(*failure), {m_cancelMove}};
    const JobMoves::Order* order = m_workspace.moves.orderFor(folder);
    if (order == nullptr) return {};
    const ListedMachine* next = m_workspace.machines.find(order->machine);
    const QString words =
        next != nullptr ? Tr::tr("It moves to %1 once it has paused and all its files are here.").arg(next->name())
                        : Tr::tr("It moves to this computer once it has paused and all its files are here.");
    Notice link = aboutLink();
    link.text = (words + '\n' + link.text).trimmed();
    link.buttons.push_back(m_cancelMove);
    return link;
}

MachineBanner::Notice MachineBanner::aboutLink() const {
    const QString name = m_job.machineName();
    if (m_job.hasLostItsMachine() && m_job.status() != JobStatus::Finished)
        return {Tone::Warning, say({"machine_removed", {{"name", name.toStdString()}}}), {m_move}};
    if (m_job.machine() == nullptr || m_job.isSettled()) return {};
    if (const std::optional<SetupProgress>& setup = m_job.machine()->setupProgress())
        return {Tone::Info, Tr::tr("%1: %2").arg(name, describeSetup(*setup)), {m_showMachine}};
    const RemoteNews news = m_job.remote().value_or(RemoteNews());
    const QString problem = news.problem ? say(*news.problem) : QString();
    if (news.silentSince) {
        return {
            Tone::Warning,
            (wordsOfSilence(m_job.status()).arg(name, formatPastTime(*news.silentSince)) + '\n' + problem).trimmed(),
            {m_retry, m_showMachine, m_move}};
    }
    if (news.problem) return {Tone::Warning, problem};
    // While it trains, files come all the time, and the line of its pace tells of them.
    if (isActive(m_job.status())) return {};
    if (news.transfer != RemoteNews::Transfer::Fetching)
        return {Tone::Info, Tr::tr("Its last files are still on %1.").arg(name)};
    return {Tone::Info, Tr::tr("Fetching its last files from %1: %2 of %3. This goes on if you close the window.")
                            .arg(name, formatSize(news.doneBytes), formatSize(news.totalBytes))};
}

MachineBanner::Notice MachineBanner::aboutShutdown() const {
    const ListedMachine* machine = m_job.machine();
    if (machine == nullptr || isActive(m_job.status())) return {};
    const bool hasFailed = m_job.status() == JobStatus::Failed || m_job.status() == JobStatus::Interrupted;
    if (machine->willShutDown() && hasFailed) {
        return {Tone::Info,
                Tr::tr("%1 shuts down 10 minutes after this failure, unless a job runs there by then.")
                    .arg(machine->name()),
                {m_keepOn}};
    }
    if (const QString words = describeShutdown(*machine); machine->shutdown().failure && !words.isEmpty())
        return {Tone::Warning, words, {m_showMachine}};
    const bool isOn = machine->state() == RemoteHost::State::Connected;
    return isOn && m_workspace.shutdowns.staysOnAfter(m_job) ? Notice{Tone::Info, describeIdling(*machine)} : Notice();
}

}  // namespace danlu
