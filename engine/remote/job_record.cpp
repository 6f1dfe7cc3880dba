#include "remote/job_record.h"

#include <algorithm>
#include <chrono>
#include <random>
#include <thread>

#include "base/error.h"
#include "job/safekeeping.h"

namespace danlu::remote {
namespace {

constexpr int kJobRecordVersion = 1;
constexpr std::string_view kJobNameLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";

/// A link lets go of the folder a moment after it has settled the job.
void awaitLink(const JobFolder& folder) {
    for (int tries = 0; tries < 50 && isSettled(folder) && folder.isRunning(); ++tries)
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

/// The record goes last, so that an interruption leaves a job that is still known to be that machine's.
void clearLinkFiles(const JobFolder& folder) {
    const LinkFiles files(folder);
    std::error_code error;
    for (const fs::path& each :
         {files.launchRequest(), files.unsettledMark(), files.status(), files.journal(), files.parts(), files.root()}) {
        fs::remove_all(each, error);
        if (error) throw Error("write_failed", {{"path", each.string()}, {"reason", systemReason(error.value())}});
    }
    // These were meant for an engine on the machine that the job leaves.
    std::ignore = folder.takeCommands();
}

/// It begins like the job's own name, for whoever looks at that machine's disk.
std::string newJobName(const JobFolder& folder) {
    std::string name = folder.root().filename().string().substr(0, 40);
    std::erase_if(name, [](char letter) { return kJobNameLetters.find(letter) == std::string_view::npos; });
    return "job-" + name + (name.empty() ? "" : "-") + randomId();
}

}  // namespace

std::string randomId() {
    std::random_device source;
    std::string id(16, '0');
    for (char& digit : id) digit = std::string_view("0123456789abcdef").at(source() % 16);
    return id;
}

bool isJobName(std::string_view name) {
    return !name.empty() && name.size() <= 100 && name.find_first_not_of(kJobNameLetters) == std::string_view::npos;
}

std::optional<JobRecord> recordOf(const JobFolder& folder) {
    const fs::path file = LinkFiles(folder).record();
    if (!nameIsTaken(file)) return std::nullopt;
    const Json stored = readJsonFile(file);
    try {
        if (stored.at("version").get<int>() > kJobRecordVersion)
            throw InputError("format_too_new", {{"path", file.string()}, {"version", stored.at("version")}});
        JobRecord record{stored.at("machine"), stored.at("machine_name"), stored.at("folder")};
        if (isJobName(record.folder)) return record;
    } catch (const Json::exception&) {
        throw InputError("json_damaged", {{"path", file.string()}});
    }
    throw InputError("json_damaged", {{"path", file.string()}});
}

void assignMachine(const JobFolder& folder, const std::string& machine, const std::string& machineName) {
    awaitLink(folder);
    const JobLock lock(folder);
    const LinkFiles files(folder);
    const std::string edition = nameIsTaken(files.edition()) ? readFile(files.edition()) : "";
    clearLinkFiles(folder);
    makeFolder(files.root());
    if (!edition.empty()) writeFileAtomically(files.edition(), edition);
    writeFileAtomically(files.record(), toLine({{"version", kJobRecordVersion},
                                                {"machine", machine},
                                                {"machine_name", machineName},
                                                {"folder", newJobName(folder)}}));
}

void bringHome(const JobFolder& folder) {
    if (!nameIsTaken(LinkFiles(folder).root())) return;
    awaitLink(folder);
    const JobLock lock(folder);
    clearLinkFiles(folder);
}

bool isSettled(const JobFolder& folder) {
    // In this order, since the mark is made before the request is removed.
    const LinkFiles files(folder);
    return !nameIsTaken(files.launchRequest()) && !nameIsTaken(files.unsettledMark());
}

}  // namespace danlu::remote
