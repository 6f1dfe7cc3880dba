#include "drafting/masks/masking_run.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <set>

#include "base/error.h"
#include "dataset/masks/mask_files.h"
#include "dataset/media/frame_reader.h"
#include "dataset/media/probe.h"
#include "dataset/media/video_writer.h"
#include "dataset/problems.h"
#include "drafting/dataset_lock.h"
#include "drafting/masks/subject_finder.h"
#include "drafting/selection.h"
#include "drafting/work_list.h"
#include "job/safekeeping.h"

namespace danlu::drafting {
namespace {

struct MaskingStopped : std::exception {};

/// A whole file, since its scenes share one mask.
struct MaskTask {
    fs::path file;
    Frames shape;
    /// The model sees every so many frames, and the last.
    int interval = 1;

    [[nodiscard]] int passes() const { return (shape.count + interval - 2) / interval + 1; }
};

MaskTask maskTaskOf(const DatasetItem& item, double rate) {
    const PictureTrack& picture = item.picture.value();
    if (picture.isStill()) return {item.path, {1, picture.height, picture.width, 1}};
    // A scene knows only its own frames.
    const int frames = item.segment ? probeMedia(item.path).frames : picture.frames;
    const double fps = frames / picture.fileSeconds;
    return {item.path,
            {frames, picture.height, picture.width, fps},
            std::max(1, static_cast<int>(std::lround(fps / rate)))};
}

/// A run may take hours, in which the user can paint one.
void requireNoMask(const fs::path& file) {
    if (nameIsTaken(maskFileFor(file, false)) || nameIsTaken(maskFileFor(file, true)))
        throw InputError("masking.has_mask_now", {{"path", file.string()}});
}

/// Gives the mask's file.
fs::path writeSubjectMask(const MaskTask& task, const SubjectFinder& finder, const std::function<void()>& beforePass) {
    constexpr int kLongestSideSeen = 2048;
    const Frames& shape = task.shape;
    requireNoMask(task.file);
    Bucket seen = shrunkTo(shape.width, shape.height, kLongestSideSeen);
    seen.frames = shape.count;
    FrameReader reader(task.file, seen, shape.fps, 0);
    std::map<int, Tensor> found;
    bool hasSubject = false;
    const auto subjectAt = [&](int index) {
        if (const auto known = found.find(index); known != found.end()) return known->second;
        beforePass();
        Frames picture{1, seen.height, seen.width};
        reader.append(index, picture.rgb_THWC);
        if (found.size() == 2) found.erase(found.begin());
        const Tensor& subject = found[index] = finder.subjectIn(picture);
        hasSubject = hasSubject || subject.max().item<double>() > 0.5;
        return subject;
    };
    Tensor rgb;
    const auto pixelsAt = [&](int index) {
        const int before = index / task.interval * task.interval;
        const int after = std::min(before + task.interval, shape.count - 1);
        Tensor subject = subjectAt(before);
        if (index > before) subject = at::lerp(subject, subjectAt(after), 1.0 * (index - before) / (after - before));
        if (index == shape.count - 1) {
            requireNoMask(task.file);
            // A black mask would keep the item from training at all.
            if (!hasSubject) throw InputError("masking.no_subject", {{"path", task.file.string()}});
        }
        const Tensor scaled =
            at::_upsample_bilinear2d_aa(subject.unsqueeze(0).unsqueeze(0), {shape.height, shape.width},
                                        /*align_corners=*/false);
        rgb = (scaled * 255).round_().to(at::kByte).view({-1, 1}).repeat({1, 3});
        return rgb.const_data_ptr<std::uint8_t>();
    };
    fs::path file = maskFileFor(task.file, shape.count > 1);
    writeVideo(file, shape, pixelsAt);
    return file;
}

std::vector<MaskTask> maskTasksOf(const Dataset& dataset, std::span<const DatasetItem* const> items, double rate,
                                  const std::function<void(const Message&)>& skip) {
    std::map<fs::path, std::set<fs::path>> filesByMask;
    for (const DatasetItem& item : dataset.items) {
        if (!item.marks.excluded) filesByMask[maskFileFor(item.path, false)].insert(item.path);
    }
    std::vector<MaskTask> tasks;
    std::set<fs::path> taken;
    for (const DatasetItem* item : items) {
        if (item->marks.excluded || item->mask || hasProblem(*item, ProblemKind::Mask)) continue;
        if (!taken.insert(item->path).second) continue;
        if (filesByMask.at(maskFileFor(item->path, false)).size() > 1) {
            skip({"masking.namesakes", {{"path", item->path.string()}}});
        } else if (item->picture) {
            tasks.push_back(maskTaskOf(*item, rate));
        } else if (!item->problems.empty()) {
            skip(item->problems.front());
        }
    }
    return tasks;
}

}  // namespace

DraftingReport runMasking(const DraftingRequest& request, const std::function<ModelFolder()>& findModel, double rate) {
    const DatasetLock lock(request.dataset);
    const Dataset dataset = scanFor(request);
    if (request.shouldStop()) return {.stopped = true};
    const std::vector<const DatasetItem*> items = namedItems(dataset, DraftKind::Mask, request.items);
    DraftingReport report{.items = static_cast<int>(items.size())};
    const auto skip = [&](const Message& reason) {
        report.skipped.push_back(reason);
        request.listener(ItemSkipped{reason});
    };
    const std::vector<MaskTask> tasks = maskTasksOf(dataset, items, rate, skip);
    if (tasks.empty()) return report;

    const ModelFolder model = findModel();
    request.listener(DraftingProgress{"load", 0, 1});
    const SubjectFinder finder(onnxFileAt(model.path));
    report.model = model.name;
    report.devices = {"CPU"};
    DraftingProgress progress{"mask"};
    for (const MaskTask& task : tasks) progress.total += task.passes();
    const auto begin = std::chrono::steady_clock::now();
    const auto beforePass = [&] {
        if (request.shouldStop()) throw MaskingStopped();
        const double spent = std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count();
        if (progress.done > 0)
            progress.secondsLeft =
                spent * static_cast<double>(progress.total - progress.done) / static_cast<double>(progress.done);
        request.listener(progress);
        ++progress.done;
    };
    for (const MaskTask& task : tasks) {
        const std::int64_t end = progress.done + task.passes();
        try {
            request.listener(
                ItemDrafted{.path = task.file, .text = writeSubjectMask(task, finder, beforePass).filename()});
            ++report.drafted;
        } catch (const MaskingStopped&) {
            report.stopped = true;
            return report;
        } catch (const Error& error) {
            if (!isItemsFault(error)) throw;
            skip(error.message());
        }
        progress.done = end;
    }
    request.listener(DraftingProgress{"mask", progress.total, progress.total});
    return report;
}

}  // namespace danlu::drafting
