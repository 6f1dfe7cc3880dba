#include "runner/exporting.h"

#include "job/course/first_part.h"
#include "models/catalogue.h"
#include "protocol/results.h"
#include "runner/course/result_files.h"
#include "runner/training/model_watch.h"
#include "runner/training/resume.h"

namespace danlu {
namespace {

bool canBeExported(const Checkpoint& checkpoint) {
    return checkpoint.isIntact() || checkpoint.hasIntactLora();
}

/// A second set of weights would make the model ambiguous, and a text model's vocabulary would become training data.
void requireApartFromInputs(const fs::path& output, const Job& job, const Task& task) {
    std::vector<fs::path> inputs{task.model->files().root};
    for (const DataSource& source : job.data) {
        if (task.exporter->traits().passesForData) inputs.push_back(source.path);
    }
    for (const fs::path& input : inputs) {
        if (liesInside(output, input) && !liesInside(output, job.output))
            throw InputError("output_inside_input", {{"path", output.string()}, {"input", input.string()}});
    }
}

/// Tells early whether it can be written. A new folder appears only with all of the export in it.
void makePlaceFor(const fs::path& output) {
    makeFolder(nameIsTaken(output) ? output : output.parent_path());
}

/// Those that are intact, the best first. Empty if the settings ask for the last one.
std::vector<Checkpoint> bestCheckpoints(const ExportSettings& settings, const CheckpointStore& store) {
    using enum ExportSettings::Source;
    std::vector<Checkpoint> chosen;
    if (settings.source == Last) return chosen;
    for (const int step : store.byValidationLoss()) {
        if (std::ssize(chosen) == (settings.source == Best ? 1 : settings.best)) break;
        if (Checkpoint checkpoint(store.folderOf(step)); canBeExported(checkpoint))
            chosen.push_back(std::move(checkpoint));
    }
    return chosen;
}

std::vector<Checkpoint> requestedCheckpoints(const ExportRequest& request, const ExportSettings& settings) {
    const CheckpointStore store{JobFolder(request.jobFolder)};
    const std::vector<int> steps = store.steps();
    if (steps.empty()) throw InputError("export.no_checkpoint", {{"path", request.jobFolder.string()}});
    const int step = request.step.value_or(steps.front());
    if (std::ranges::count(steps, step) == 0)
        throw InputError("export.step_absent", {{"step", step}, {"choices", steps}});
    std::vector<Checkpoint> best = request.step ? std::vector<Checkpoint>() : bestCheckpoints(settings, store);
    if (!best.empty()) return best;
    const Checkpoint named(store.folderOf(step));
    if (!canBeExported(named)) throw InputError("export.damaged", {{"path", named.folder().string()}});
    return {named};
}

}  // namespace

std::vector<Checkpoint> checkpointsToExport(const ExportSettings& settings, const CheckpointStore& store,
                                            const Checkpoint& last) {
    const std::vector<Checkpoint> chosen = bestCheckpoints(settings, store);
    return chosen.empty() ? std::vector{last} : chosen;
}

Finetune finetuneOf(const JobSetup& setup, const Trainee& trainee, std::span<const Checkpoint> checkpoints) {
    const Job& job = setup.job;
    const Model& model = *setup.model;
    std::vector<ValueSource> weights;
    for (const Checkpoint& checkpoint : checkpoints) {
        // An adapter's own file stands in for a state that was pruned or is damaged.
        weights.push_back(!job.adapter || checkpoint.isIntact()
                              ? finalWeights(checkpoint.folder())
                              : readTrainedAdapters(checkpoint.folder(), model, *job.adapter).values);
    }
    return {model, trainee, weights, adapterMetadata(setup, stepsOf(checkpoints))};
}

std::vector<int> stepsOf(std::span<const Checkpoint> checkpoints) {
    std::vector<int> steps;
    std::ranges::transform(checkpoints, std::back_inserter(steps), &Checkpoint::step);
    return steps;
}

std::vector<int> exportJob(const ExportRequest& request) {
    const JobFolder folder(request.jobFolder);
    std::error_code error;
    if (!fs::exists(folder.jobFile(), error))
        throw InputError("export.no_checkpoint", {{"path", request.jobFolder.string()}});
    if (fs::exists(request.output, error) &&
        !(fs::is_directory(request.output, error) && fs::is_empty(request.output, error))) {
        throw InputError("export.output_taken", {{"path", request.output.string()}});
    }
    // A finished result outlives its checkpoint.
    const std::optional<JobResult> result = request.step ? resultOfStep(folder, *request.step) : std::nullopt;
    if (result && request.assignments.empty() &&
        std::ranges::count(CheckpointStore(folder).steps(), *request.step) == 0) {
        makePlaceFor(request.output);
        copyResult(folder, *result, request.output);
        return result->steps;
    }
    JobSetup setup{JobFile::read(folder.jobFile())};
    pinBaseModel(setup.file);
    // It only gave the first values, and may be gone.
    setup.file.erase("train.initial_lora");
    for (const std::string& assignment : request.assignments) setup.file.assign(assignment);
    const std::vector<int> saved = CheckpointStore(folder).steps();
    chooseNetworkOfStep(setup.file, folder, request.step.value_or(saved.empty() ? 0 : saved.front()));
    setup.model = openModel(ModelSource::from(setup.file));
    const Model& model = *setup.model;
    setup.task = taskFor(model);
    if (trainsBothParts(setup.file)) setup.file.set("train.part", model.files().trainedPart);
    const ModelWatch watch(model.files());
    fillDefaults(setup.file, model.defaults(setup.file.values().value("train.method", "") == "full"), model.medium());
    const Job& job = setup.job = Job::from(setup.file);

    // One step is no average, whatever the job's own export is.
    if (request.step) setup.job.exporting.source = ExportSettings::Source::Last;
    const std::vector<Checkpoint> checkpoints = requestedCheckpoints(request, job.exporting);
    requireSameIdentity(checkpoints.front().notes().at("identity"), jobIdentity(setup), request.jobFolder);
    const WriteExport write = setup.task.exporter->prepare(job, folder);
    const Trainee trainee = traineeFor(job, model, {});
    requireApartFromInputs(request.output, job, setup.task);
    makePlaceFor(request.output);
    PartialFolder partial(request.output);
    write(finetuneOf(setup, trainee, checkpoints), partial.path());
    addNamedCopies(setup, partial.path());
    watch.requireUnchanged();
    partial.commit();
    return stepsOf(checkpoints);
}

}  // namespace danlu
