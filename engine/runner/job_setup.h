#pragma once

#include "hardware/machine.h"
#include "parallel/ranks/rank_pool.h"
#include "plan/planner.h"
#include "protocol/events.h"

namespace danlu {

/// Where a network stands in a job that trains two in turn.
struct PartTurn {
    std::string name;
    /// Empty for the second.
    std::string next;
    /// Of the job's steps, those that the first takes.
    double firstShare = 0;
    /// The steps and the seconds that came before it.
    int stepsBefore = 0;
    double secondsBefore = 0;
};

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
    /// What previews are made with in the place of `model`, or null.
    std::shared_ptr<const Model> turboTwin;
    /// The family's defaults, fitted to the goal and the datasets but not to `train.quality`.
    Json preset = Json::object();
    /// Set if `train.part` is "both". `model` is then the network whose turn it is, and `file` the whole job's.
    std::optional<PartTurn> part;
    /// In seconds since 1970, and the same in all processes, so that all fit the job to its deadline alike.
    double startTime = eventTime();
    /// Several processes have agreed on the devices' figures, so none may look in its own cache for others.
    bool isLaunched = false;
    /// The cards outside the job that may make its previews.
    std::vector<RankDevice> idleCards;
    /// What `danlu-cli devices` reported on the machine that is planned for. Null if that is this one.
    Json otherMachine;

    enum class Purpose : std::uint8_t {
        Training,
        /// A released model need not be on this machine, and the dataset need not be named.
        Planning,
        /// The same, for a job that will wait for those of Danlu's that now run.
        PlanningQueued,
    };

    /// Throws InputError.
    static JobSetup from(JobFile file, Purpose purpose = Purpose::Training, Json otherMachine = {});

    /// The ranks to run here. With several processes, each takes one device, and the setup learns of the others'.
    PoolOptions join(const Processes& processes);

    /// The job's samples, with its trigger word. It also settles how many are held out, if the job does not say.
    /// Without a dataset, a usual one of the largest samples stands in. Throws InputError.
    SampleSet scan(const Progress& progress = {}, const MeasureCaption& measure = {});

    /// The step with which the whole job ends unless its time runs out. The plan must have been made.
    [[nodiscard]] int stepsToTrain(const SampleSet& samples) const;
    /// The same with a value of `train.quality` in the place of the job's own length.
    [[nodiscard]] int stepsAt(const std::string& quality, const SampleSet& samples) const;
    /// The job with the intervals that it leaves open fitted to so many steps.
    [[nodiscard]] Job spacedFor(std::int64_t steps, const Plan& plan) const;
    /// For the whole job, from `startTime` on. Nothing without a time limit; a deadline that has passed is none.
    [[nodiscard]] std::optional<double> secondsAllowed() const;

    /// The step after which the open network begins.
    [[nodiscard]] int firstStep() const { return part ? part->stepsBefore : 0; }
    /// The step with which it ends, in a job of so many.
    [[nodiscard]] int lastStepOfPart(int steps) const;
    /// The share of a time limit by which it has to end.
    [[nodiscard]] double shareOfTime() const;
    [[nodiscard]] bool hasNextPart() const { return part && !part->next.empty(); }
    /// For the second network, on the model that the first has left in the job's folder. Throws InputError.
    [[nodiscard]] JobSetup forNextPart() const;
    /// The same on the base model, which serves for planning.
    [[nodiscard]] JobSetup outlineOfNextPart() const;

    [[nodiscard]] PlanRequest planRequest(const SampleSet& samples) const;
    /// The first plan, which also settles the settings that depend on it.
    Plan plan(const SampleSet& samples);
    /// Keeps the plan's precision for all later plans of this job, since it decides the result.
    void fixPrecision(const Plan& plan);
};

}  // namespace danlu
