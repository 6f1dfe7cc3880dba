#pragma once

#include "hardware/machine.h"
#include "parallel/ranks/rank_pool.h"
#include "plan/planner.h"

namespace danlu {

/// A job with its model opened, its defaults filled in and its devices found. Making one writes nothing.
struct JobSetup {
    JobFile file;
    Job job;
    std::unique_ptr<Model> model;
    Task task;
    Machine machine;
    /// Of all processes.
    std::vector<RankDevice> devices;

    /// The values that were set before the defaults were filled in. The others may still be fitted to the dataset.
    Json given = Json::object();
    /// The job leaves it to the plan how often to preview.
    bool spacesPreviews = false;
    /// Several processes have agreed on the devices' figures, so none may look in its own cache for others.
    bool isLaunched = false;

    enum class Purpose : std::uint8_t {
        Training,
        /// A released model need not be on this machine, and the dataset need not be named.
        Planning,
        /// The same, for a job that will wait for those of Danlu's that now run.
        PlanningQueued,
    };

    /// Throws InputError.
    static JobSetup from(JobFile file, Purpose purpose = Purpose::Training);

    /// The ranks to run here. With several processes, each takes one device, and the setup learns of the others'.
    PoolOptions join(const Processes& processes);

    [[nodiscard]] PlanRequest planRequest(const SampleSet& samples) const;
    /// The first plan, which also settles the settings that depend on it.
    Plan plan(const SampleSet& samples);
    /// Keeps the plan's precision for all later plans of this job, since it decides the result.
    void fixPrecision(const Plan& plan);
};

}  // namespace danlu
