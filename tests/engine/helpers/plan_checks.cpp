#include "helpers/plan_checks.h"

#include <ATen/core/grad_mode.h>

#include "nn/device.h"
#include "plan/report.h"
#include "runner/job_setup.h"
#include "support/scratch.h"

namespace danlu::test {
namespace {

std::int64_t peakOfWholeStep(const JobSetup& setup, const Plan& plan, const SampleSet& samples) {
    const Strategy& strategy = plan.chosen.strategy;
    Rank rank = Rank::imagine(static_cast<int>(setup.devices.size()), strategy.sequence);
    rank.memory->setCapacity(setup.devices.front().budgetBytes);
    const Sample& largest = samples.largest();
    const Example example = setup.model->placeholder(largest.bucket, samples.captions());
    const ChargeTo account(rank.memory);
    const at::NoGradGuard unrecorded;
    const ImaginedGpu card(setup.devices.front().computeCapability);
    const Trainee trainee = traineeFor(setup.job, *setup.model, plan.precision);
    Trainer trainer(rank, trainee, strategy, setup.job.optimizer);
    const auto load = [&](std::span<const int> own, const Rank& /*rank*/) {
        return setup.model->trainingInputs(std::vector(own.size(), example), {at::kMeta, plan.precision.compute});
    };
    const std::size_t size = largest.chance ? largest.chance->batch : setup.job.draws.batch;
    trainer.step({std::vector<Bucket>(size), std::vector<int>(size), std::vector<std::string>(size), load}, 0);
    return rank.peakBytes();
}

}  // namespace

Json planByName(const std::vector<std::string>& assignments) {
    const Scratch scratch;
    JobFile file(scratch.path());
    file.set("output", "out");
    for (const std::string& assignment : assignments) file.assign(assignment);
    JobSetup setup = JobSetup::from(file, JobSetup::Purpose::Planning);
    const SampleSet samples = setup.task.source->nominal(setup.job);
    const Plan plan = setup.plan(samples);
    Json report = planReport(plan, setup.job);
    report["job"] = setup.file.values();
    setup.fixPrecision(plan);
    if (plan.chosen.fits) report["whole_step_bytes"] = peakOfWholeStep(setup, plan, samples);
    return report;
}

}  // namespace danlu::test
