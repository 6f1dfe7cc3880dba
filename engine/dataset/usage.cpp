#include "dataset/usage.h"

#include <map>

#include "dataset/types/dataset_type.h"
#include "job/job_file.h"

namespace danlu {
namespace {

void noteFolderRepeats(Dataset& dataset) {
    constexpr std::size_t kMostNamed = 8;
    std::map<std::string, int> folders;
    for (const DatasetItem& item : dataset.items) {
        if (item.folderRepeats > 0 && folders.size() < kMostNamed)
            folders[item.path.parent_path().filename()] = item.folderRepeats;
    }
    Json names = Json::array();
    for (const auto& [name, repeats] : folders) names.push_back(name + " ×" + std::to_string(repeats));
    if (!names.empty()) dataset.notes.push_back(Message{"folder_repeats_followed", {{"names", names}}});
}

std::vector<Target> targetsOf(JobFile job, const Json& familyDefaults, const ModelInput& input, const Dataset* scanned,
                              bool withSources) {
    const auto& [medium, geometry] = input;
    const ItemFitter& fitter = *datasetTypeOf(medium).fitter;
    const Json defaults = fitter.fitDefaults(familyDefaults.empty() ? fitter.defaultsWithoutModel() : familyDefaults,
                                             job, geometry, scanned);
    if (!withSources) job.erase("data.sources");
    job.fill({{"data.path", "/"}});
    fillDataDefaults(job, defaults, medium);
    std::vector<Target> targets;
    for (DataSource& source : readSources(job)) targets.push_back({std::move(source), medium, geometry});
    return targets;
}

}  // namespace

Target Target::from(JobFile job, const Json& familyDefaults, const ModelInput& input, const Dataset* scanned) {
    return targetsOf(std::move(job), familyDefaults, input, scanned, false).front();
}

std::vector<Target> Target::ofSources(JobFile job, const Json& familyDefaults, const ModelInput& input,
                                      const Dataset* scanned) {
    return targetsOf(std::move(job), familyDefaults, input, scanned, true);
}

void to_json(Json& json, const ModelInput& input) {
    // This stops compiling when Geometry gains a member.
    const auto& [sideMultiple, frameStride, trimsSides, shortestClip, fpsWithSound] = input.geometry;
    json = {{"side_multiple", sideMultiple}, {"frame_stride", frameStride},    {"trims_sides", trimsSides},
            {"shortest_clip", shortestClip}, {"fps_with_sound", fpsWithSound}, {"medium", nameOf(input.medium)}};
}

void from_json(const Json& json, ModelInput& input) {
    input = {.geometry = {json.at("side_multiple"), json.at("frame_stride"), json.at("trims_sides"),
                          json.value("shortest_clip", 1), json.value("fps_with_sound", 0.0)}};
    for (const Medium medium : kAllMedia) {
        if (json.value("medium", "") == nameOf(medium)) input.medium = medium;
    }
}

void applyTarget(Dataset& dataset, const Target& target, const MeasureCaption& measure) {
    // The same files can serve two media.
    if (const DatasetType& wanted = datasetTypeOf(target.medium); wanted.scanner == dataset.type->scanner)
        dataset.type = &wanted;
    const Medium medium = dataset.medium();
    const Message mismatch{"dataset_other_medium",
                           {{"holds", Message{std::string("holdings.") + nameOf(medium)}},
                            {"needs", Message{std::string("holdings.") + nameOf(target.medium)}}}};
    for (DatasetItem& item : dataset.items) {
        item.usage.repeats = target.source.repeats;
        if (medium == target.medium) {
            dataset.type->fitter->fit(item, target, measure);
        } else {
            item.usable = false;
            item.problems.insert(item.problems.begin(), mismatch);
        }
    }
    if (target.source.fromManifest.folderRepeats) noteFolderRepeats(dataset);
}

}  // namespace danlu
