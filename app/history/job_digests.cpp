#include "app/history/job_digests.h"

#include "app/jobs/job_progress.h"
#include "app/media.h"
#include "base/error.h"
#include "job/job_file.h"
#include "job/job_folder.h"
#include "protocol/event_log.h"

namespace danlu {
namespace {

constexpr int kDigestPictureSide = 128;
/// A running job's log is read again no more often than this.
constexpr std::int64_t kDigestLifeMs = 30'000;

Json settingsOrNone(const JobFolder& folder) try {
    return JobFile::read(folder.jobFile()).values();
} catch (const InputError&) {
    return Json::object();
}

std::pair<JobDigest, ClipFile> readDigest(const JobFolder& folder, const Background::Task& task) try {
    constexpr std::int64_t kSlice = 1 << 20;
    JobProgress progress{.root = folder.root()};
    EventReader reader(folder.events());
    for (std::int64_t before = -1; std::exchange(before, reader.offset()) != reader.offset() && !task.cancelled();) {
        for (const TimedEvent& event : reader.readEvents(kSlice)) progress.apply(event);
    }
    const Json settings = settingsOrNone(folder);
    JobDigest digest{.medium = progress.medium.value_or(mediumOfJob(settings)),
                     .dataset = settings.value("data.path", ""),
                     .elapsed = progress.elapsed};
    if (const Json rate = settings.value("train.learning_rate", Json()); rate.is_number())
        digest.learningRate = rate.get<double>();
    return {digest, progress.previews.empty() ? ClipFile() : progress.previews.begin()->second.rbegin()->second.file};
} catch (const std::exception&) {
    return {};  // The job's page says what is wrong.
}

}  // namespace

const JobDigest& JobDigests::of(const JobRecord& record) {
    Entry& entry = m_entries[record.folder];
    const bool isRecent = isActive(record.status) && entry.age.isValid() && entry.age.elapsed() < kDigestLifeMs;
    if (!isRecent && std::exchange(entry.eventBytes, record.eventBytes) != record.eventBytes)
        load(record.folder, entry);
    return entry.digest;
}

void JobDigests::load(const fs::path& folder, Entry& entry) {
    entry.age.start();
    entry.reading.cancel();
    const auto adopt = [this, folder, &entry](JobDigest digest, const ClipFile& preview) {
        digest.thumbnail = entry.digest.thumbnail;
        entry.digest = std::move(digest);
        Q_EMIT read(folder);
        if (preview.size.isEmpty()) return;
        loadClip(entry.reading, preview, kDigestPictureSide, 1, [this, folder, &entry](const Clip& clip) {
            entry.digest.thumbnail = clip.frames.value(0);
            Q_EMIT read(folder);
        });
    };
    entry.reading.start([folder, adopt](const Background::Task& task) {
        task.post([adopt, found = readDigest(JobFolder(folder), task)] { adopt(found.first, found.second); });
    });
}

}  // namespace danlu
