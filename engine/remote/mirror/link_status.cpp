#include "remote/mirror/link_status.h"

#include <algorithm>

#include "job/safekeeping.h"
#include "protocol/events.h"
#include "remote/job_record.h"
#include "remote/wire/file_bytes.h"

namespace danlu::remote {
namespace {

constexpr int kLinkStatusVersion = 1;

}  // namespace

LinkStatus LinkStatus::of(const JobFolder& folder) try {
    const Json stored = readRecord(LinkFiles(folder).status());
    LinkStatus status{stored.at("alive"),
                      stored.at("start_bytes"),
                      stored.at("commands_wait"),
                      stored.at("heard_at"),
                      {stored.at("transfer").get<Transfer>(), stored.at("done"), stored.at("total")}};
    if (stored.contains("problem")) status.problem = stored.at("problem").get<Message>();
    return status;
} catch (const Json::exception&) {
    // A power cut may have emptied it. The next look tells how the job really stands.
    return {.isAlive = nameIsTaken(LinkFiles(folder).unsettledMark())};
}

void LinkStatus::save(const JobFolder& folder) const {
    Json stored{{"version", kLinkStatusVersion}, {"alive", isAlive},
                {"start_bytes", startBytes},     {"commands_wait", commandsWait},
                {"heard_at", heardAt},           {"transfer", progress.transfer},
                {"done", progress.doneBytes},    {"total", progress.totalBytes}};
    if (problem) stored["problem"] = *problem;
    replaceQuickly(LinkFiles(folder).status(), toLine(stored));
}

std::optional<LaunchRequest> LaunchRequest::of(const JobFolder& folder) try {
    const Json stored = readRecord(LinkFiles(folder).launchRequest());
    if (stored.is_null() && !nameIsTaken(LinkFiles(folder).launchRequest())) return std::nullopt;
    return LaunchRequest{stored.at("id"), stored.at("event_bytes"), stored.at("time")};
} catch (const Json::exception&) {
    return LaunchRequest{.id = "damaged-" + std::to_string(modifiedAt(LinkFiles(folder).launchRequest()))};
}

void LaunchRequest::make(const JobFolder& folder) {
    // These were meant for a run that has ended.
    std::ignore = folder.takeCommands();
    ::unlink(LinkFiles(folder).pauseRequest().c_str());
    writeFileAtomically(LinkFiles(folder).launchRequest(),
                        toLine({{"version", kLinkStatusVersion},
                                {"id", randomId()},
                                {"event_bytes", std::max<std::int64_t>(0, sizeOf(folder.events()))},
                                {"time", eventTime()}}));
}

void LaunchRequest::withdraw(const JobFolder& folder) {
    ::unlink(LinkFiles(folder).launchRequest().c_str());
}

bool LaunchRequest::stands(const JobFolder& folder) const {
    const std::optional<LaunchRequest> current = of(folder);
    return current && current->id == id;
}

}  // namespace danlu::remote
