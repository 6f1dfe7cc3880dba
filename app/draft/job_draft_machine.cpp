#include <algorithm>

#include "app/draft/job_draft.h"

// What a JobDraft knows of the other machine that it is meant for.

namespace danlu {
namespace {

std::int64_t bytesLeftOf(const ReleaseInfo& release, const std::string& edition) {
    if (release.downloaded) return 0;
    const auto found = std::ranges::find(release.editions, edition, &EditionInfo::name);
    const EditionInfo files = found != release.editions.end()
                                  ? *found
                                  : EditionInfo{.bytes = release.bytes, .fetchedBytes = release.fetchedBytes};
    // The figures may be the other machine's.
    constexpr std::int64_t kLargestDownload = std::int64_t{1} << 44;
    const std::int64_t bytes = std::clamp<std::int64_t>(files.bytes, 0, kLargestDownload);
    return bytes - std::clamp<std::int64_t>(files.fetchedBytes, 0, bytes);
}

}  // namespace

void JobDraft::adoptMachine() {
    m_plannedMachine = m_form.machine();
    const fs::path report = machine() != nullptr ? machine()->folder().deviceReport() : fs::path();
    m_plan.planFor(report);
    m_otherPlans.planFor(report);
    m_survey.planFor(report);
}

void JobDraft::followMachines() {
    if (machine() == nullptr && !m_form.machine().isEmpty()) m_form.chooseMachine({});
    followWait();
}

bool JobDraft::isDownloaded(const ReleaseInfo& release) const {
    if (machine() == nullptr) return release.downloaded;
    const ReleaseInfo* there = machine()->findRelease(release.name);
    return there != nullptr && there->downloaded;
}

std::int64_t JobDraft::bytesToDownloadThere() const {
    std::int64_t bytes = 0;
    if (machine() == nullptr) return bytes;
    for (const NeededDownload& download : m_shipment.contents().downloads) {
        // It is a few files of a repository, whose size only the hub knows.
        if (!download.patterns.empty()) continue;
        if (const ReleaseInfo* there = machine()->findRelease(download.name)) {
            bytes += bytesLeftOf(*there, download.edition);
        } else if (const ReleaseInfo* here = m_library.findRelease(download.name)) {
            const auto edition = std::ranges::find(here->editions, download.edition, &EditionInfo::name);
            bytes += edition != here->editions.end() ? edition->bytes : here->bytes;
        }
    }
    return bytes;
}

double JobDraft::transferSeconds() const {
    return static_cast<double>(m_shipment.contents().bytes + bytesToDownloadThere()) / kGuessedSpeed;
}

}  // namespace danlu
