#include "runner/exporting.h"

#include "job/job_folder.h"
#include "models/catalogue.h"
#include "runner/resume.h"

namespace danlu {
namespace {

/// Those that are intact, the best first. Empty if the settings ask for the last one.
std::vector<Checkpoint> bestCheckpoints(const ExportSettings& settings, const CheckpointStore& store) {
    using enum ExportSettings::Source;
    std::vector<Checkpoint> chosen;
    if (settings.source == Last) return chosen;
    for (const int step : store.byValidationLoss()) {
        if (std::ssize(chosen) == (settings.source == Best ? 1 : settings.best)) break;
        if (Checkpoint checkpoint(store.folderOf(step)); checkpoint.isIntact()) chosen.push_back(std::move(checkpoint));
    }
    return chosen;
}

std::vector<Checkpoint> requestedCheckpoints(const ExportRequest& request, const ExportSettings& settings) {
    const CheckpointStore store(JobFolder(request.jobFolder).checkpoints());
    const std::vector<int> steps = store.steps();
    if (steps.empty()) throw InputError("export.no_checkpoint", {{"path", request.jobFolder.string()}});
    const int step = request.step.value_or(steps.front());
    if (std::ranges::count(steps, step) == 0)
        throw InputError("export.step_absent", {{"step", step}, {"choices", steps}});
    std::vector<Checkpoint> best = request.step ? std::vector<Checkpoint>() : bestCheckpoints(settings, store);
    if (!best.empty()) return best;
    const Checkpoint named(store.folderOf(step));
    if (!named.isIntact()) throw InputError("export.damaged", {{"path", named.folder().string()}});
    return {named};
}

}  // namespace

std::vector<Checkpoint> checkpointsToExport(const ExportSettings& settings, const CheckpointStore& store,
                                            const Checkpoint& last) {
    const std::vector<Checkpoint> chosen = bestCheckpoints(settings, store);
    return chosen.empty() ? std::vector{last} : chosen;
}

Finetune finetuneOf(const Job& job, const Model& model, const Trainee& trainee,
                    std::span<const Checkpoint> checkpoints) {
    std::vector<ValueSource> weights;
    for (const Checkpoint& checkpoint : checkpoints) weights.push_back(finalWeights(checkpoint.folder()));
    return {model, trainee, job.lora.has_value(), weights};
}

std::vector<int> stepsOf(std::span<const Checkpoint> checkpoints) {
    std::vector<int> steps;
    std::ranges::transform(checkpoints, std::back_inserter(steps), &Checkpoint::step);
    return steps;
}

std::vector<int> exportJob(const ExportRequest& request) {
    const fs::path jobFile = JobFolder(request.jobFolder).jobFile();
    std::error_code error;
    if (!fs::exists(jobFile, error)) throw InputError("export.no_checkpoint", {{"path", request.jobFolder.string()}});
    const bool existed = fs::exists(request.output, error);
    if (existed && !(fs::is_directory(request.output, error) && fs::is_empty(request.output, error))) {
        throw InputError("export.output_taken", {{"path", request.output.string()}});
    }
    JobSetup setup{JobFile::read(jobFile)};
    // It only gave the first values, and may be gone.
    setup.file.erase("train.initial_lora");
    for (const std::string& assignment : request.assignments) setup.file.assign(assignment);
    setup.model = openModel(ModelSource::from(setup.file));
    const Model& model = *setup.model;
    fillDefaults(setup.file, model.defaults(setup.file.values().value("train.method", "") == "full"), model.medium());
    const Job& job = setup.job = Job::from(setup.file);

    const std::vector<Checkpoint> checkpoints = requestedCheckpoints(request, job.exporting);
    requireSameIdentity(checkpoints.front().notes().at("identity"), jobIdentity(setup), request.jobFolder);
    const Voices voices = model.medium() == Medium::Voice ? loadVoices(request.jobFolder / kVoicesFile) : Voices();
    const Trainee trainee = traineeFor(job, model, {});
    makeFolder(request.output);
    try {
        finetuneOf(job, model, trainee, checkpoints).write(request.output, job.exporting, voices);
    } catch (...) {
        fs::remove_all(request.output, error);
        if (existed) fs::create_directory(request.output, error);
        throw;
    }
    return stepsOf(checkpoints);
}

}  // namespace danlu
