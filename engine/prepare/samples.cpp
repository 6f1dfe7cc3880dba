#include "prepare/samples.h"

#include <algorithm>
#include <set>

#include "dataset/report.h"
#include "job/error.h"
#include "nn/random.h"

namespace danlu {
namespace {

/// The scanner is told to give up by a return value, where Progress throws.
Dataset scan(const fs::path& path, const Progress& progress) {
    std::exception_ptr abandoned;
    Dataset dataset = scanDataset(path, [&](int done, int total) {
        try {
            if (progress) progress(done, total);
        } catch (...) {
            abandoned = std::current_exception();
        }
        return !abandoned;
    });
    if (abandoned) std::rethrow_exception(abandoned);
    return dataset;
}

/// Each item that is left out gets a warning. Those that train could be thousands with one cause, as HDR from one
/// phone.
void addWarnings(std::vector<Message>& warnings, const Dataset& dataset) {
    constexpr int kMostOfOneKind = 20;
    std::ranges::copy(dataset.notes, std::back_inserter(warnings));
    std::map<ProblemKind, int> flagged;
    int excluded = 0;
    for (const DatasetItem& item : dataset.items) {
        if (item.marks.excluded) {
            ++excluded;
        } else if (!item.usable) {
            warnings.push_back(Message{"sample_left_out", {{"path", item.path.string()}, {"problems", item.problems}}});
        } else {
            std::ranges::copy_if(item.problems, std::back_inserter(warnings),
                                 [&](const Message& problem) { return ++flagged[kindOf(problem)] <= kMostOfOneKind; });
        }
    }
    for (const auto& [kind, count] : flagged) {
        if (count <= kMostOfOneKind) continue;
        warnings.push_back(Message{"more_flagged", {{"count", count - kMostOfOneKind}, {"kind", labelOf(kind)}}});
    }
    if (excluded > 0)
        warnings.push_back(Message{"items_excluded", {{"path", dataset.path.string()}, {"count", excluded}}});
}

void addSamples(std::vector<Sample>& samples, const DatasetItem& item, const DataSource& source) {
    const std::size_t first = samples.size();
    for (Window window : item.usage.windows) {
        if (window.chance) window.chance->item = first;
        samples.push_back({.path = item.path,
                           .caption = item.caption,
                           .bucket = window.bucket,
                           .fps = item.usage.fps,
                           .repeats = item.usage.repeats,
                           .frameInterval = source.frameInterval,
                           .chance = window.chance,
                           .startSeconds = window.startSeconds,
                           .dataset = source.path});
    }
}

void requireUsableItems(const Dataset& dataset) {
    if (dataset.items.empty()) throw InputError("dataset_holds_nothing", {{"path", dataset.path.string()}});
    if (std::ranges::any_of(dataset.items, &DatasetItem::usable)) return;
    throw InputError("dataset_all_unusable",
                     {{"path", dataset.path.string()}, {"problems", dataset.items.front().problems}});
}

/// Adds files to `held` until it has `count`. Whole files, or a window would be validated against its neighbour. They
/// are chosen by name, so that adding clips to a dataset seldom changes which are held out.
void holdOut(SampleSet& set, std::set<fs::path> held, int count, std::uint64_t seed) {
    const Random random = Random(seed).at("validation");
    std::set<std::pair<std::uint64_t, fs::path>> files;
    for (const Sample& sample : set.training)
        files.emplace(random.at(sample.path.filename().string()).bits(), sample.path);
    if (held.size() == files.size()) throw InputError("held_out_takes_all");
    if (count >= std::ssize(files))
        throw InputError("validation_takes_all", {{"count", count}, {"samples", files.size()}});
    for (auto file = files.begin(); std::ssize(held) < count; ++file) held.insert(file->second);

    const auto isHeld = [&](const Sample& sample) { return held.contains(sample.path); };
    // Of the buckets among which a table lets an item fall, the first is enough.
    std::ranges::copy_if(set.training, std::back_inserter(set.validation), [&](const Sample& sample) {
        return isHeld(sample) && !(sample.chance && sample.chance->from > 0);
    });
    std::erase_if(set.training, isHeld);
    // Validation's noise goes by position, which should not depend on the dataset's order either.
    std::ranges::sort(set.validation, {}, [&](const Sample& sample) {
        return std::tuple(random.at(sample.path.filename().string()).bits(), sample.path, sample.startSeconds,
                          sample.bucket);
    });
}

}  // namespace

std::vector<std::string> SampleSet::captions() const {
    std::vector<std::string> all;
    for (const std::vector<Sample>* samples : {&training, &validation}) {
        std::ranges::transform(*samples, std::back_inserter(all), &Sample::caption);
    }
    return all;
}

const Sample& SampleSet::largest() const {
    return *std::ranges::max_element(
        training, {}, [](const Sample& sample) { return std::pair(pixelsIn(sample.bucket), sample.caption.size()); });
}

std::int64_t SampleSet::epochLength() const {
    std::int64_t length = 0;
    for (const Sample& sample : training) length += sample.repeats;
    return length;
}

SampleSet collectSamples(const Job& job, const Geometry& geometry, const Progress& progress,
                         const MeasureCaption& measure) {
    SampleSet set;
    std::set<fs::path> held;
    for (const DataSource& source : job.data) {
        Dataset dataset = scan(source.path, progress);
        applyTarget(dataset, {source, geometry}, measure);
        requireUsableItems(dataset);
        addWarnings(set.warnings, dataset);
        for (const DatasetItem& item : dataset.items) {
            if (!item.usable) continue;
            if (item.marks.heldOut) held.insert(item.path);
            addSamples(set.training, item, source);
        }
    }
    holdOut(set, std::move(held), job.validationSamples, job.seed);
    return set;
}

}  // namespace danlu
