#include "remote/mirror/launcher.h"

#include "base/error.h"
#include "job/job_file.h"
#include "job/safekeeping.h"
#include "remote/mirror/luggage.h"
#include "remote/mirror/sender.h"
#include "remote/mirror/vetting.h"

namespace danlu::remote {
namespace {

/// The user has paused the job while it was being sent.
class LaunchWithdrawn : public std::exception {};

}  // namespace

void Launcher::launch(const LaunchRequest& request, const Look& look) {
    constexpr int kMostRounds = 3;
    m_publisher->status().problem.reset();
    try {
        for (int round = 1; !tryLaunch(request, look); ++round) {
            if (round == kMostRounds) throw Error("remote.send_again");
        }
    } catch (const LaunchWithdrawn&) {
        if (LaunchRequest::of(m_folder)) return;
        m_journal->addLate(RunStopped{});
        m_publisher->status().isAlive = false;
    } catch (const Error& error) {
        m_journal->addLate(RunFailed{vetFailure(error.message(), {})});
        m_publisher->status().isAlive = false;
    }
    m_journal->commit();
    fulfil(request);
}

void Launcher::adopt(const LaunchRequest& request) {
    beginRun(request);
    fulfil(request);
}

bool Launcher::tryLaunch(const LaunchRequest& request, const Look& look) try {
    const auto requireRequest = [&] {
        if (!request.stands(m_folder)) throw LaunchWithdrawn();
    };
    m_publisher->publish({Transfer::Checking});
    const bool isAhead = isAheadOf(m_folder, look);
    const PortableJob job = m_order->list(!look.checkpoints.empty() && !isAhead, m_stop);
    Sender sender(*m_client, m_stop, [&](const TransferProgress& progress) {
        if (m_publisher->report(progress)) requireRequest();
    });
    const fs::path dataset = JobFile::read(m_folder.jobFile()).values().value("data.path", "");
    const std::string set = sender.sendInputs(job.inputs, dataset);
    if (!look.exists || isAhead) sender.sendProgress(m_order->record.folder, progressOf(m_folder), m_folder.root());
    requireRequest();
    noteSentSettings(m_journal->state(), m_folder, job);
    beginRun(request);
    const HubAccess& hub = m_order->hub;
    m_client->call({{{"op", "launch"},
                     {"job", m_order->record.folder},
                     {"launch", request.id},
                     {"set", set},
                     {"settings", job.jobFile},
                     {"downloads", job.downloads},
                     {"hub", hub.hub()},
                     {"environment", job.downloads.empty() ? Json::object() : Json(hub.environment())}}},
                   m_stop);
    return true;
} catch (const Error& error) {
    if (error.message().code == "remote.send_again") return false;
    if (error.message().category() != MessageCategory::Disk && error.message().code != "write_failed") throw;
    // The user must be told whose disk it is.
    const Json path = error.message().arguments.value("path", Json());
    if (path.is_string() && liesInside(path.get<std::string>(), m_folder.root())) throw;
    throw Error("remote.failed_there", {{"reason", error.message()}});
}

void Launcher::beginRun(const LaunchRequest& request) {
    writeFileAtomically(LinkFiles(m_folder).unsettledMark(), "");
    m_journal->state().ending = nullptr;
    m_journal->commit();
    m_publisher->status().isAlive = true;
    m_publisher->status().startBytes = request.eventBytes;
    m_publisher->publish({});
}

void Launcher::fulfil(const LaunchRequest& request) {
    m_publisher->publish({});
    if (request.stands(m_folder)) LaunchRequest::withdraw(m_folder);
}

}  // namespace danlu::remote
