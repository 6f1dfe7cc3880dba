#pragma once

#include "tasks/exporter.h"
#include "tasks/generator.h"
#include "tasks/sample_source.h"

namespace danlu {

/// Which of the settings that a job leaves open are fitted to its run.
struct TaskTraits {
    /// Previews take long enough that they are spaced out to a share of the run, even in a job without a goal.
    bool spacesPreviews = false;
    /// The default batch is large, so it shrinks to a dataset that is smaller.
    bool shrinksBatch = false;
    /// A family's default `train.epochs` counts passes over the items, however many samples each gives, and is turned
    /// into steps once the dataset is known.
    bool countsItems = false;
};

/// All that depends on what a model makes: how its samples are read, how it generates, and how it is exported. The
/// planner, the runner and the commands ask the task, so none of them knows the medium. It holds no state of a run.
struct Task {
    const Model* model = nullptr;
    TaskTraits traits;
    std::unique_ptr<const SampleSource> source;
    std::unique_ptr<const Generator> generator;
    std::unique_ptr<const Exporter> exporter;
};

/// The model must outlive its task.
Task taskFor(const Model& model);

/// Scans the job's datasets and holds out its validation samples. Throws InputError if nothing is left to train on.
SampleSet collectSamples(const Job& job, const Model& model, const Progress& progress = {},
                         const MeasureCaption& measure = {});

}  // namespace danlu
