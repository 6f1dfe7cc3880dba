#include "dataset/dataset.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <thread>

#include "base/encoding.h"
#include "base/error.h"
#include "base/text_files.h"
#include "dataset/file_memo.h"
#include "dataset/item_name.h"
#include "dataset/manifest/conventions.h"
#include "dataset/manifest/folder.h"
#include "dataset/manifest/listing.h"
#include "dataset/marks.h"
#include "dataset/media/probe.h"
#include "dataset/report.h"
#include "dataset/speech/recording.h"
#include "dataset/speech/splits.h"

namespace danlu {
namespace {

/// What a thread learned of one file. Only the scan's own thread touches the items.
struct Finding {
    MediaFacts facts;
    std::optional<RecordingFacts> recording;
    std::optional<Message> failure;
    std::atomic<bool> isReady = false;
};

void examine(const DatasetItem& item, Medium medium, FileMemo& memo, RangeDecoder& decoder, Finding& finding) {
    const fs::path& file = item.path;
    // A failure is not remembered, since it may have been the drive's.
    try {
        if (medium == Medium::Voice && !file.empty()) finding.recording = probeRecording(item, memo, decoder);
        if (medium == Medium::Video && mediaKind(file) == MediaKind::Unsupported) {
            throw InputError("media_unsupported", {{"path", file.string()}, {"kind", file.extension().string()}});
        }
        if (medium == Medium::Video && !file.empty())
            finding.facts = memo.recall(file, [&] { return Json(probeMedia(file)); });
    } catch (const std::exception& error) {
        finding.failure = describe(error);
    }
    finding.isReady = true;
}

void adopt(DatasetItem& item, Medium medium, const Finding& finding) {
    const MediaFacts& facts = finding.facts;
    if (finding.failure) item.problems.insert(item.problems.begin(), *finding.failure);
    if (finding.recording) adoptFacts(item, *finding.recording);
    if (item.marks.excluded) item.problems.push_back(Message{"item_excluded", {{"path", labelOf(item)}}});
    item.examined = true;
    item.usable = std::ranges::all_of(item.problems, isMereFlag);
    if (medium != Medium::Video) return;
    item.width = facts.width;
    item.height = facts.height;
    item.frames = facts.frames;
    item.seconds = facts.seconds;
    item.contentHash = facts.contentHash;
    item.withinBars = facts.withinBars;
    const Json where{{"path", item.path.string()}};
    if (facts.hdr) item.problems.push_back(Message{"media_hdr", where});
    if (facts.interlaced) item.problems.push_back(Message{"media_interlaced", where});
    if (facts.losesProfile) item.problems.push_back(Message{"media_profile_lost", where});
}

/// A copy under another caption may be meant, so it still trains, and so does a text that is given twice for weight.
/// Another trim or size of a clip is no copy.
void markDuplicates(Dataset& dataset) {
    using Content = std::tuple<std::size_t, int, int, double, double, double, ManifestSettings>;
    std::map<Content, const DatasetItem*> byContent;
    std::map<std::pair<Content, std::string_view>, const DatasetItem*> byBoth;
    for (DatasetItem& item : dataset.items) {
        if (!item.usable) continue;
        const Content content{item.contentHash,       item.width,           item.height,  item.seconds,
                              item.marks.fromSeconds, item.marks.toSeconds, item.settings};
        const auto [twin, isNewPair] = byBoth.try_emplace({content, item.trainedCaption()}, &item);
        const auto [first, isNew] = byContent.try_emplace(content, &item);
        if (isNew) continue;
        item.usable = isNewPair || dataset.medium == Medium::Text;
        const Json names{{"path", labelOf(item)}, {"original", labelOf(*(isNewPair ? first->second : twin->second))}};
        if (dataset.medium == Medium::Text) {
            item.problems.push_back(Message{"text_repeated", names});
        } else if (dataset.medium == Medium::Voice) {
            item.problems.push_back(isNewPair ? Message{"recording_repeated", names}
                                              : Message{"recording_duplicate", names});
        } else {
            item.problems.push_back(isNewPair ? Message{"media_repeated", names} : Message{"media_duplicate", names});
        }
    }
}

}  // namespace

Dataset openDataset(const fs::path& path, const Reading& reading) {
    return openDataset(path, reading, {});
}

Dataset openDataset(const fs::path& path, const Reading& reading, const Glimpse& glimpse) {
    checkEncoding(reading.encoding);
    const Glimpse withMarks = [&](Dataset first) {
        readMarks(first);
        glimpse(std::move(first));
    };
    Dataset dataset = listDataset(path, glimpse ? withMarks : nullptr, reading);
    dataset.path = path;
    checkCaptions(dataset);
    if (reading.caption) giveDefaultCaption(dataset, *reading.caption);
    if (dataset.medium == Medium::Voice) {
        // Archives from Windows unpack to folders whose names are not UTF-8.
        for (DatasetItem& item : dataset.items) item.speaker = nameAsText(item.speaker, reading.encoding);
        applySplits(dataset);
    }
    readMarks(dataset);
    return dataset;
}

void examineDataset(Dataset& dataset, const ScanProgress& progress) {
    const int total = static_cast<int>(dataset.items.size());
    FileMemo memo(dataset.path, "facts-" + probeVersion());
    RangeDecoder decoder;
    std::vector<Finding> findings(total);
    std::atomic<int> next = 0;
    const auto examineNext = [&] {
        const int index = next++;
        if (index < total) examine(dataset.items[index], dataset.medium, memo, decoder, findings[index]);
        return index < total;
    };
    int done = 0;
    const auto adoptReady = [&] {
        for (; done < total && findings[done].isReady; ++done)
            adopt(dataset.items[done], dataset.medium, findings[done]);
    };

    // More threads would only compete for the disk. This one works too, and alone calls `progress`.
    constexpr unsigned kMostThreads = 8;
    bool wanted = !progress || progress(0, total);
    std::vector<std::jthread> workers;
    for (unsigned count = 1; wanted && count < std::min(std::thread::hardware_concurrency(), kMostThreads); ++count) {
        workers.emplace_back([&](const std::stop_token& stop) {
            while (!stop.stop_requested() && examineNext()) {
            }
        });
    }
    while (wanted && examineNext()) {
        adoptReady();
        wanted = !progress || progress(done, total);
    }
    workers.clear();
    adoptReady();
    if (wanted && progress) progress(total, total);

    dataset.items.resize(done);
    markDuplicates(dataset);
}

Dataset scanDataset(const fs::path& path, const ScanProgress& progress, const Reading& reading) {
    Dataset dataset = openDataset(path, reading);
    examineDataset(dataset, progress);
    return dataset;
}

}  // namespace danlu
