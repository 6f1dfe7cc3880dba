#pragma once

#include <QTimer>

#include "app/host/job_link.h"
#include "app/host/launch.h"
#include "protocol/event_log.h"

namespace danlu {

/// Reads a job folder of this computer. It polls, because file watchers miss network drives and dropped locks.
class LocalJobLink : public JobLink {
public:
    LocalJobLink(JobFolder folder, Listener listener);

    void refresh() override;
    void launch() override;
    void send(const Command& command) override;
    void amend(const Json& values) override;

private:
    [[nodiscard]] Json readSettings() const;
    /// Finds out from the engine's log why it ended without beginning a run.
    [[nodiscard]] Message failureOf(const Launch& launch) const;

    JobFolder m_folder;
    Listener m_listener;
    EventReader m_events;
    bool m_owesSettings = true;
    /// The time of the launch whose failure has been told.
    double m_explainedLaunch = 0;
    QTimer m_timer;
};

}  // namespace danlu
