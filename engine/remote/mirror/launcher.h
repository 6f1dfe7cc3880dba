#pragma once

#include "remote/mirror/journal.h"
#include "remote/mirror/order.h"
#include "remote/mirror/status_publisher.h"
#include "remote/wire/client.h"
#include "remote/wire/look.h"

namespace danlu::remote {

/// Answers a LaunchRequest: it sends the job and starts the engine there. The functions throw Interrupted, or Error for
/// this computer's disk.
class Launcher {
public:
    Launcher(Client& client, const MirrorOrder& order, std::stop_token stop, Journal& journal,
             StatusPublisher& publisher)
        : m_client(&client),
          m_order(&order),
          m_folder(order.folder),
          m_stop(std::move(stop)),
          m_journal(&journal),
          m_publisher(&publisher) {}

    /// A launch that fails or is withdrawn is told as the end of a run.
    void launch(const LaunchRequest& request, const Look& look);
    /// Takes a run that has already begun there for the one that was asked for.
    void adopt(const LaunchRequest& request);

private:
    /// False if files have changed, here or there, while they were being sent.
    bool tryLaunch(const LaunchRequest& request, const Look& look);
    /// From here on the engine may be running, whatever becomes of the connection.
    void beginRun(const LaunchRequest& request);
    void fulfil(const LaunchRequest& request);

    Client* m_client;
    const MirrorOrder* m_order;
    JobFolder m_folder;
    std::stop_token m_stop;
    Journal* m_journal;
    StatusPublisher* m_publisher;
};

}  // namespace danlu::remote
