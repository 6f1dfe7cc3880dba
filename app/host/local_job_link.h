#pragma once

#include <QTimer>

#include "app/host/folder_reader.h"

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
    JobFolder m_folder;
    Listener m_listener;
    FolderReader m_reader;
    /// The time of the last launch that has been seen; 0 for none. Empty until the job's folder has been there.
    std::optional<double> m_knownLaunch;
    /// The time of the launch whose failure has been told.
    double m_explainedLaunch = 0;
    QTimer m_timer;
};

}  // namespace danlu
