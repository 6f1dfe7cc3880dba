#include "dataset/dataset.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <set>
#include <thread>

#include "base/encoding.h"
#include "base/error.h"
#include "dataset/edit/drafts.h"
#include "dataset/file_memo.h"
#include "dataset/item_name.h"
#include "dataset/manifest/listing.h"
#include "dataset/marks.h"
#include "dataset/media/probe.h"
#include "dataset/report.h"
#include "dataset/types/dataset_type.h"

namespace danlu {
namespace {

/// What a thread learned of one file. Only the scan's own thread changes the items.
struct Finding {
    std::optional<Examination> examination;
    std::optional<Message> failure;
    std::atomic<bool> isReady = false;
};

void examine(const DatasetItem& item, const ItemScanner& scanner, FileMemo& memo, RangeDecoder& decoder,
             Finding& finding) {
    // A failure is not remembered, since it may have been the drive's.
    try {
        finding.examination = scanner.examine(item, memo, decoder);
    } catch (const std::exception& error) {
        finding.failure = describe(error);
    }
    finding.isReady = true;
}

void adopt(DatasetItem& item, const Finding& finding) {
    const std::optional<Examination>& found = finding.examination;
    if (finding.failure) item.problems.insert(item.problems.begin(), *finding.failure);
    item.mask = found ? found->mask : std::nullopt;
    if (found) {
        item.picture = found->picture;
        item.sound = found->sound;
        item.contentHash = found->contentHash;
        std::ranges::copy(found->problems, std::back_inserter(item.problems));
    }
    if (item.marks.excluded) item.problems.push_back(Message{"item_excluded", {{"path", labelOf(item)}}});
    item.examined = true;
    item.usable = std::ranges::all_of(item.problems, isMereFlag);
    if (found) std::ranges::copy(found->remarks, std::back_inserter(item.problems));
}

/// Another scene, trim, crop, mask or size of a clip is no copy.
void flagCopies(Dataset& dataset) {
    using Content = std::tuple<std::size_t, int, int, double, double, double, ManifestSettings, double,
                               std::optional<Crop>, std::size_t>;
    std::map<Content, const DatasetItem*> byContent;
    std::map<std::pair<Content, std::string_view>, const DatasetItem*> byBoth;
    std::set<std::pair<const DatasetItem*, std::size_t>> soundsByTwin;
    for (DatasetItem& item : dataset.items) {
        if (!item.usable) continue;
        const PictureTrack picture = item.picture.value_or(PictureTrack());
        const Content content{item.contentHash,       picture.width,
                              picture.height,         item.seconds(),
                              item.marks.fromSeconds, item.marks.toSeconds,
                              item.settings,          item.picture ? rangeOf(item).startSeconds : 0,
                              item.marks.crop,        item.mask ? item.mask->contentHash : 0};
        const auto [twin, isNewPair] = byBoth.try_emplace({content, item.trainedCaption()}, &item);
        const auto [first, isNew] = byContent.try_emplace(content, &item);
        const bool isNewSound = soundsByTwin.emplace(twin->second, item.sound ? item.sound->contentHash : 0).second;
        if (isNew) continue;
        const Json names{{"path", labelOf(item)}, {"original", labelOf(*(isNewPair ? first->second : twin->second))}};
        dataset.type->scanner->flagCopy(
            item,
            {.names = names, .hasSameCaption = !isNewPair, .hasOtherSound = isNewSound && item.isClipWithSound()});
    }
}

}  // namespace

Dataset openDataset(const fs::path& path, const Reading& reading, const FirstItemsCallback& onFirstItems) {
    checkEncoding(reading.encoding);
    const FirstItemsCallback withMarks = [&](Dataset first) {
        readMarks(first);
        onFirstItems(std::move(first));
    };
    Dataset dataset = listDataset(path, onFirstItems ? withMarks : nullptr, reading);
    dataset.path = path;
    dataset.type->scanner->finishListing(dataset, reading);
    readDrafts(dataset);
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
        if (index < total) examine(dataset.items[index], *dataset.type->scanner, memo, decoder, findings[index]);
        return index < total;
    };
    int done = 0;
    const auto adoptReady = [&] {
        for (; done < total && findings[done].isReady; ++done) adopt(dataset.items[done], findings[done]);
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
    flagCopies(dataset);
}

Dataset scanDataset(const fs::path& path, const ScanProgress& progress, const Reading& reading) {
    Dataset dataset = openDataset(path, reading);
    examineDataset(dataset, progress);
    return dataset;
}

}  // namespace danlu
