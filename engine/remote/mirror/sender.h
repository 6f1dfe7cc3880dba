#pragma once

#include "protocol/portable_job.h"
#include "remote/mirror/link_status.h"
#include "remote/wire/client.h"
#include "remote/wire/manifest.h"

namespace danlu::remote {

/// It is called often, and may throw to give up.
using ProgressReport = std::function<void(const TransferProgress&)>;

/// Brings files into the other machine's store. Only contents that it lacks travel, and a file that was cut off goes
/// on where it stopped. The functions throw Interrupted, or Error.
class Sender {
public:
    Sender(Client& client, std::stop_token stop, ProgressReport report)
        : m_client(&client), m_stop(std::move(stop)), m_report(std::move(report)) {}

    /// Returns the name of their set. One that is already there costs one round trip. `dataset` names the memo in
    /// which the files' checksums are remembered.
    std::string sendInputs(const std::vector<PortableFile>& files, const fs::path& dataset);
    /// Puts the files into a job's own folder there.
    void sendProgress(const std::string& job, const std::vector<PortableFile>& files, const fs::path& jobFolder);

private:
    [[nodiscard]] Manifest manifestOf(const std::vector<PortableFile>& files, const fs::path& memoName) const;
    void sendMissing(const Manifest& manifest, const std::vector<PortableFile>& files);

    Client* m_client;
    std::stop_token m_stop;
    ProgressReport m_report;
};

}  // namespace danlu::remote
