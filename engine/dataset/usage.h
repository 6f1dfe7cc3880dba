#pragma once

#include "dataset/dataset.h"

namespace danlu {

/// All that decides what a model gets of a dataset.
struct Target {
    DataSource source;
    Geometry geometry;

    /// For the job's [data]. `familyDefaults` may be empty while no model is chosen; Wan's then stand in. They are
    /// fitted to the job's goal, and to the dataset if it is given. Throws InputError.
    static Target from(JobFile job, const Json& familyDefaults, const Geometry& geometry,
                       const Dataset* scanned = nullptr);
};

void to_json(Json& json, const Geometry& geometry);
void from_json(const Json& json, Geometry& geometry);

/// Fills in the usage of each examined item, and adds the problems that only a job can show. Training, the command line
/// and the browser all go by this.
void applyTarget(Dataset& dataset, const Target& target, const MeasureCaption& measure = {});

}  // namespace danlu
