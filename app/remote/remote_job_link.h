#pragma once

#include "app/host/folder_reader.h"
#include "app/remote/server_session.h"

namespace danlu {

/// Follows a job on another machine. All news come from the job's folder here, so every window gets the same, at once.
/// While the job is not settled and nobody else mirrors it, the link connects and does that on a thread.
class RemoteJobLink : public JobLink {
public:
    RemoteJobLink(ServerSession& session, JobFolder folder, Listener listener);

    void refresh() override;
    void launch() override;
    void send(const Command& command) override;
    void amend(const Json& values) override;

private:
    /// Nothing once the job is no longer this machine's.
    [[nodiscard]] std::optional<remote::JobRecord> ownRecord() const;
    void keepMirrored();

    ServerSession& m_session;
    JobFolder m_folder;
    Listener m_listener;
    FolderReader m_reader;
    std::int64_t m_settingsStamp = 0;
    std::unique_ptr<ServerSession::Work> m_mirror;
    /// A mirror that this computer's disk has ended is not started again at once.
    QDeadlineTimer m_nextMirror{0};
    QTimer m_timer;
};

}  // namespace danlu
