#include "prepare/samples.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "dataset/item_name.h"
#include "dataset/report.h"

namespace danlu {
namespace {

/// The scanner is told to give up by a return value, where Progress throws.
Dataset scan(const DataSource& source, const Progress& progress) {
    std::exception_ptr abandoned;
    const ScanProgress report = [&](int done, int total) {
        try {
            if (progress) progress(done, total);
        } catch (...) {
            abandoned = std::current_exception();
        }
        return !abandoned;
    };
    Dataset dataset = scanDataset(source.path, report, Reading::of(source));
    if (abandoned) std::rethrow_exception(abandoned);
    return dataset;
}

void requireUsableItems(const Dataset& dataset) {
    if (dataset.items.empty()) throw InputError("dataset_holds_nothing", {{"path", dataset.path.string()}});
    if (std::ranges::any_of(dataset.items, &DatasetItem::usable)) return;
    throw InputError("dataset_all_unusable",
                     {{"path", dataset.path.string()}, {"problems", dataset.items.front().problems}});
}

int countToHoldOut(const Job& job, std::int64_t items) {
    constexpr int kFewestToSpareOne = 4;
    constexpr std::int64_t kMostByShare = 256;
    if (job.validationSamples > 0 || job.validationShare == 0 || items < kFewestToSpareOne)
        return job.validationSamples;
    return static_cast<int>(
        std::clamp<std::int64_t>(std::llround(job.validationShare * static_cast<double>(items)), 1, kMostByShare));
}

}  // namespace

int countItems(const std::vector<Sample>& samples) {
    std::set<std::tuple<std::string, fs::path, int>> items;
    for (const Sample& sample : samples) {
        if (sample.role == SourceRole::Teach) items.emplace(sample.item.name, sample.item.file, sample.item.row);
    }
    return static_cast<int>(items.size());
}

std::vector<std::string> SampleSet::captions() const {
    std::vector<std::string> all;
    for (const std::vector<Sample>* samples : {&training, &validation}) {
        std::ranges::transform(*samples, std::back_inserter(all), &Sample::caption);
    }
    std::set<const std::vector<CaptionVariant>*> seen;
    for (const Sample& sample : training) {
        if (!sample.variants || !seen.insert(sample.variants.get()).second) continue;
        for (const CaptionVariant& variant : *sample.variants) {
            all.push_back(variant.text);
            if (variant.preserved) all.push_back(*variant.preserved);
        }
    }
    return all;
}

CaptionRange SampleSet::captionRange(const MeasureCaption& measure) const {
    const std::vector<std::string> all = captions();
    std::vector<std::tuple<int, std::size_t, std::string_view>> measured;
    for (const std::string_view caption : std::set<std::string_view>(all.begin(), all.end()))
        measured.emplace_back(measure(std::string(caption)).value_or(CaptionLength()).tokens, caption.size(), caption);
    if (measured.empty()) return {};
    const auto [shortest, longest] = std::ranges::minmax(measured);
    return {std::string(std::get<std::string_view>(shortest)), std::string(std::get<std::string_view>(longest))};
}

const Sample& SampleSet::largest() const {
    return *std::ranges::max_element(training, {}, [](const Sample& sample) {
        return std::tuple(sample.bucket.cost(), sample.length, sample.caption.size());
    });
}

std::int64_t SampleSet::epochLength() const {
    std::int64_t length = 0;
    for (const Sample& sample : training) length += sample.role == SourceRole::Teach ? sample.repeats : 0;
    return length;
}

Dataset scanForTraining(const Target& target, const Progress& progress, const MeasureCaption& measure) {
    Dataset dataset = scan(target.source, progress);
    applyTarget(dataset, target, measure);
    requireUsableItems(dataset);
    return dataset;
}

/// Each file that is left out gets a warning. Rows, parts, and files that train could be thousands with one cause, as
/// HDR from one phone.
std::vector<Message> warningsAbout(const Dataset& dataset) {
    constexpr int kMostOfOneKind = 20;
    std::vector<Message> warnings = dataset.notes;
    std::map<ProblemKind, int> flagged;
    std::map<ProblemKind, int> partsLeftOut;
    bool skipsSome = false;
    int excluded = 0;
    for (const DatasetItem& item : dataset.items) {
        if (item.marks.excluded) {
            ++excluded;
        } else if (item.usable) {
            std::ranges::copy_if(item.problems, std::back_inserter(warnings),
                                 [&](const Message& problem) { return ++flagged[kindOf(problem)] <= kMostOfOneKind; });
        } else if (!partOf(item).empty() && ++partsLeftOut[kindOf(item.problems.front())] > kMostOfOneKind) {
            skipsSome = true;
        } else {
            warnings.push_back(Message{"sample_left_out", {{"path", labelOf(item)}, {"problems", item.problems}}});
        }
    }
    if (skipsSome) warnings.push_back(*DatasetSummary::of(dataset).describeLeftOut());
    for (const auto& [kind, count] : flagged) {
        if (count <= kMostOfOneKind) continue;
        warnings.push_back(Message{"more_flagged", {{"count", count - kMostOfOneKind}, {"kind", labelOf(kind)}}});
    }
    if (excluded > 0)
        warnings.push_back(Message{"items_excluded", {{"path", dataset.path.string()}, {"count", excluded}}});
    return warnings;
}

Sample sampleOfWindow(const DatasetItem& item, const Window& window, const DataSource& source) {
    const std::string name = item.path.filename().string();
    return {.path = item.path,
            .label = name,
            .dataset = source.path,
            .item = {name, item.path},
            .heldOut = item.marks.heldOut,
            .contentHash = item.contentHash,
            .caption = item.trainedCaption(),
            .role = source.role,
            .weight = source.weight,
            .bucket = window.bucket,
            .repeats = item.usage.repeats,
            .chance = window.chance,
            .startSeconds = window.startSeconds};
}

void holdOut(SampleSet& set, const Job& job) {
    using Item = std::tuple<std::uint64_t, fs::path, int>;
    const Random random = Random(job.seed).at("validation");
    const auto itemOf = [&](const Sample& sample) {
        return Item(random.at(sample.item.name).bits(), sample.item.file, sample.item.row);
    };
    std::set<Item> items;
    std::set<Item> held;
    for (const Sample& sample : set.training) {
        if (sample.role != SourceRole::Teach) continue;
        items.insert(itemOf(sample));
        if (sample.heldOut) held.insert(itemOf(sample));
    }
    if (held.size() == items.size()) throw InputError("held_out_takes_all");
    const int count = countToHoldOut(job, std::ssize(items));
    if (count >= std::ssize(items))
        throw InputError("validation_takes_all", {{"count", count}, {"samples", items.size()}});
    for (auto item = items.begin(); std::ssize(held) < count; ++item) held.insert(*item);

    const auto isHeld = [&](const Sample& sample) { return sample.heldOut || held.contains(itemOf(sample)); };
    // Of the buckets among which a table lets an item fall, the first is enough.
    std::ranges::copy_if(set.training, std::back_inserter(set.validation), [&](const Sample& sample) {
        return isHeld(sample) && sample.role == SourceRole::Teach && !(sample.chance && sample.chance->from > 0);
    });
    std::erase_if(set.training, isHeld);
    // Validation's noise goes by position, which should not depend on the dataset's order either.
    std::ranges::stable_sort(set.validation, {}, [&](const Sample& sample) {
        return std::tuple(itemOf(sample), sample.startSeconds, sample.bucket);
    });
}

void dropCopiesOfHeldOut(SampleSet& set, const std::function<bool(const Sample&, const Sample&)>& overlap) {
    // A copy under another name or caption would train on what validation is meant never to have seen.
    std::multimap<std::size_t, const Sample*> held;
    for (const Sample& sample : set.validation) held.emplace(sample.contentHash, &sample);
    std::set<fs::path> copies;
    std::erase_if(set.training, [&](const Sample& sample) {
        const auto [first, last] = held.equal_range(sample.contentHash);
        const bool isCopy = std::any_of(first, last, [&](const auto& entry) { return overlap(sample, *entry.second); });
        if (isCopy) copies.insert(sample.path);
        return isCopy;
    });
    if (set.epochLength() == 0) throw InputError("held_out_takes_all");
    for (const fs::path& copy : copies) set.warnings.push_back(Message{"copy_of_held_out", {{"path", copy.string()}}});
}

void tightenLargestBuckets(SampleSet& set) {
    for (std::vector<Sample>* samples : {&set.training, &set.validation}) {
        int longest = 0;
        for (const Sample& sample : *samples) longest = std::max(longest, sample.length.value());
        for (Sample& sample : *samples) sample.bucket = Bucket::sequence(std::min(sample.bucket.length(), longest));
    }
}

}  // namespace danlu
