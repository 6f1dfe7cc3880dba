#pragma once

#include "dataset/dataset.h"

namespace danlu {

/// What a model trains on. In JSON this is the `geometry` of `inspect` and `count-tokens`.
struct ModelInput {
    Medium medium{};
    Geometry geometry;
};

void to_json(Json& json, const ModelInput& input);
void from_json(const Json& json, ModelInput& input);

/// All that decides what a model gets of a dataset.
struct Target {
    DataSource source;
    Medium medium{};
    Geometry geometry;

    /// For the job's [data]. `familyDefaults` is empty while no model is chosen, and the medium's own then stand in.
    /// They are fitted to the job's goal, and to the dataset if it is given. Throws InputError.
    static Target from(JobFile job, const Json& familyDefaults, const ModelInput& input,
                       const Dataset* scanned = nullptr);
    /// The same for [data] and then each of its further sources, as training sees them. It may examine a few dozen
    /// items of each.
    static std::vector<Target> ofSources(JobFile job, const Json& familyDefaults, const ModelInput& input,
                                         const Dataset* scanned = nullptr);
};

/// Fills in the usage of each examined item, and adds the problems that only a job can show. Training, the command line
/// and the browser all go by this.
void applyTarget(Dataset& dataset, const Target& target, const MeasureCaption& measure = {});

}  // namespace danlu
