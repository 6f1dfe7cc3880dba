#include "app/jobs/submission.h"

#include <QUuid>

#include "job/safekeeping.h"

namespace danlu {
namespace {

constexpr int kSubmissionVersion = 1;

}  // namespace

std::string newGroupId() {
    return QUuid::createUuid().toString(QUuid::Id128).toStdString();
}

fs::path submissionFile(const JobFolder& folder) {
    return folder.root() / ".submission.json";
}

Submission readSubmission(const JobFolder& folder) try {
    if (!nameIsTaken(submissionFile(folder))) return {};
    const Json record = readJsonFile(submissionFile(folder));
    if (record.at("version") != kSubmissionVersion) return {};
    return {.group = record.value("group", ""),
            .groupTitle = QString::fromStdString(record.value("group_title", "")),
            .downloads = record.value("downloads", std::vector<std::string>()),
            .downloadsEnd = record.value("downloads_end", 0.0),
            .seconds = record.value("seconds", 0.0),
            .stepsPerEpoch = record.value("steps_per_epoch", 0.0),
            .parent = record.value("parent", ""),
            .parentStep = record.value("parent_step", 0),
            .secondsElsewhere = record.value("seconds_elsewhere", 0.0)};
} catch (const std::exception&) {
    return {};  // The job trains as well without it.
}

void writeSubmission(const JobFolder& folder, const Submission& submission) {
    writeFileAtomically(submissionFile(folder), toLine({{"version", kSubmissionVersion},
                                                        {"group", submission.group},
                                                        {"group_title", submission.groupTitle.toStdString()},
                                                        {"downloads", submission.downloads},
                                                        {"downloads_end", submission.downloadsEnd},
                                                        {"seconds", submission.seconds},
                                                        {"steps_per_epoch", submission.stepsPerEpoch},
                                                        {"parent", submission.parent.string()},
                                                        {"parent_step", submission.parentStep},
                                                        {"seconds_elsewhere", submission.secondsElsewhere}}));
}

}  // namespace danlu
