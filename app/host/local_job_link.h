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
    /// The times of the last launch that has been seen, and of the last whose failure has been told.
    double m_knownLaunch = 0;
    double m_explainedLaunch = 0;
    QTimer m_timer;
};

}  // namespace danlu
