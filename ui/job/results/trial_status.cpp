#include "ui/job/results/trial_status.h"

#include <algorithm>

#include "app/preferences/language.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {

TrialStatus::TrialStatus(const Workspace& workspace) : m_workspace(workspace), m_progress(progressBar()) {
    m_progress->setObjectName("trial-progress");
    m_progress->setFixedWidth(240);
    m_notice->addButton(m_progress);
    setLayout(column({m_notice}));
    hide();
}

bool TrialStatus::refresh(const std::vector<const JobMonitor*>& wanted) {
    const Trials& trials = m_workspace.trials;
    // Generating would take memory that a running job has planned on.
    const bool isBlocked = std::ranges::any_of(
        wanted, [this](const JobMonitor* job) { return m_workspace.queue.wouldWait(job->sidePlacement()); });
    m_progress->setVisible(trials.isBusy());
    if (trials.isBusy()) {
        const Trials::Progress progress = trials.progress();
        const QString doing = progress.fraction ? Tr::tr("Generating...") : Tr::tr("Loading the model...");
        const QString count = Tr::tr("%1 of %2").arg(progress.done + 1).arg(progress.total);
        m_notice->setMessage(Tone::Info, progress.total > 1 ? doing + "  " + count : doing);
        setProgress(*m_progress, std::llround(1000 * (progress.done + progress.fraction.value_or(0))),
                    1000LL * progress.total);
    } else if (isBlocked) {
        m_notice->setMessage(
            Tone::Info,
            Tr::tr("Training has the devices. Pause it to generate, or change the prompts under Previews."));
    } else {
        const auto fallsBack = [](const JobMonitor* job) { return job->sidePlacement().machine != job->machineId(); };
        const bool hasFailed = trials.error() && !wanted.empty();
        QString words = hasFailed ? say(*trials.error()) : QString();
        if (const auto job = std::ranges::find_if(wanted, fallsBack); job != wanted.end())
            words.prepend(Tr::tr("%1 is out of reach, so this computer generates, which needs the base model here.")
                              .arg((*job)->machineName()) +
                          '\n');
        m_notice->setMessage(hasFailed ? Tone::Danger : Tone::Info, words.trimmed());
    }
    setHidden(m_notice->isHidden());
    return !isBlocked;
}

}  // namespace danlu
