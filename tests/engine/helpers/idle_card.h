#pragma once

#include "helpers/plan_checks.h"
#include "helpers/small_job.h"

namespace danlu::test {

/// A CPU rank in a process of its own stands for a card that the job does not use.
inline RankDevice idleCard() {
    RankDevice card = selectDevices("cpu", detectMachine()).front();
    card.uuid = "idle";
    return card;
}

/// For SmallJob::train.
inline void offerCard(JobSetup& setup, PoolOptions& /*pool*/) {
    setup.idleCards = {idleCard()};
}

/// The files' contents, by name.
inline std::map<std::string, std::string> previewsOf(const SmallJob& job) {
    std::map<std::string, std::string> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(JobFolder(job.output()).previews()))
        files[entry.path().filename()] = entry.is_regular_file() ? readFile(entry.path()) : "";
    return files;
}

/// Whether the job's plan gave its previews to an idle card, and none failed there.
inline bool previewedAside(const SmallJob& job) {
    return givesReason(job.events("plan").at(0), "plan.previews_aside") &&
           !hasCode(job.events("warning"), "preview_failed");
}

}  // namespace danlu::test
