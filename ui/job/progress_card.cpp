#include "ui/job/progress_card.h"

#include <cmath>

#include "app/jobs/job_words.h"
#include "app/preferences/language.h"
#include "ui/history/active_jobs.h"
#include "ui/job/job_charts.h"
#include "ui/widgets/layout.h"

namespace danlu {

ProgressCard::ProgressCard(Workspace& workspace, const JobMonitor& job)
    : m_workspace(workspace), m_job(job), m_download(button("download-now", Tr::tr("Download now"), [this] {
          for (const std::string& name : m_downloads) m_workspace.models.download(name);
          refresh();
      })) {
    m_phase->setObjectName("job-phase");
    m_times->setObjectName("job-times");
    m_pace->setObjectName("job-pace");
    m_group->setObjectName("job-group");
    m_bar->setAccessibleName(Tr::tr("Steps"));
    setLayout(column({card(column({row({grow(m_phase), m_times, m_download}), m_bar, row({grow(m_pace), m_group})}, 6),
                           space::kMedium)}));
    followTimetable(workspace, this, [this] { refresh(); });
    followJob(job, this, [this] { refresh(); });
}

void ProgressCard::refresh() {
    const Timetable timetable(m_workspace.history, m_workspace.queue);
    const Booking* booking = timetable.find(m_job.folder().root());
    const JobProgress& progress = m_job.progress();
    const bool waits = booking != nullptr && !isActive(m_job.status());
    m_phase->setText(waits ? describeWait(m_workspace, *booking) : describePhase(m_job));
    m_times->setText(booking != nullptr ? describeTimes(*booking) : QString());
    m_pace->setText(describePace(m_job, m_submission));
    m_group->setText(m_submission.group.empty() ? QString() : describeGroup(timetable, m_submission));
    m_downloads = waits ? booking->submission.downloads : std::vector<std::string>();
    m_download->setVisible(!m_downloads.empty() && m_workspace.models.transfers().empty());
    if (waits) {
        setProgress(*m_bar, std::llround(1000 * fractionDone(m_workspace, *booking)), 1000);
    } else if (const std::optional<double> sent = fractionSent(m_job)) {
        setProgress(*m_bar, std::llround(1000 * *sent), 1000);
    } else if (m_job.status() == JobStatus::Running && progress.step == 0 && progress.phase.total > 0) {
        setProgress(*m_bar, progress.phase.done, progress.phase.total);
    } else {
        setProgress(*m_bar, progress.step, progress.totalSteps);
    }
}

}  // namespace danlu
