#include "app/dataset/file_work.h"

#include "dataset/parts/splitting.h"
#include "dataset/quality/quality_flags.h"

namespace danlu {

std::vector<Message> prepareFiles(const fs::path& path, const Reading& reading, const FileSteps& steps,
                                  const WorkProgress& progress) {
    const auto scan = [&] { return scanDataset(path, std::bind_front(progress, "phase.scan"), reading); };
    Splitting found;
    if (steps.splits) {
        std::vector<DatasetItem> items = scan().items;
        if (steps.leavesRecordings) std::erase_if(items, [](const DatasetItem& item) { return !item.picture; });
        found = findSplits(items, std::bind_front(progress, "cli.dataset.splitting"));
        EditHistory().perform(std::move(found.changes));
    }
    if (steps.checks && !found.isCancelled) {
        // What it finds is remembered, so the browser's own check then takes no time.
        Dataset dataset = scan();
        flagQuality(dataset, std::bind_front(progress, "cli.dataset.checking"));
    }
    return std::move(found.failures);
}

ExportOutcome exportDataset(const fs::path& path, const Reading& reading, const fs::path& folder,
                            std::optional<SubtitleFormat> format, const WorkProgress& progress) {
    const Dataset dataset = scanDataset(path, std::bind_front(progress, "phase.scan"), reading);
    // A scan that was stopped lacks items, and subtitles that are written are never replaced.
    if (!progress("cli.dataset.exporting", 0, 1)) return {};
    return format ? exportSubtitles(dataset, folder, *format)
                  : exportItems(dataset, folder, std::bind_front(progress, "cli.dataset.exporting"));
}

}  // namespace danlu
