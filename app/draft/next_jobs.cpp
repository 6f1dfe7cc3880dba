#include "app/draft/next_jobs.h"

#include "app/jobs/job_files.h"
#include "app/media.h"
#include "app/preferences/language.h"
#include "job/course/automatic.h"
#include "job/course/first_part.h"
#include "job/settings.h"

namespace danlu {
namespace {

/// The result's own folder stays as it is when the job trains more, as export/ does not.
fs::path newestResultOf(const JobFolder& folder) {
    const std::vector<JobResult> results = Ledger::resultsOf(folder);
    return !results.empty() && isTaken(results.back().folder) ? results.back().folder : folder.exported();
}

/// The keys that Danlu filled in for the job. Release 0.1 kept no record, so there all count that follow the model.
std::set<std::string> filledInKeys(const JobMonitor& job) {
    const bool isUnrecorded = job.folder().hasRun() && !automaticValues(job.folder());
    const Json asked = askedValues(job.folder(), job.settings());
    std::set<std::string> keys;
    for (const auto& entry : job.settings().items()) {
        const std::string& key = entry.key();
        const bool isSize = key == "data.width" || key == "data.height" || key == "data.frames" || key == "data.fps";
        const bool isRecipe = (key.starts_with("train.") && key != "train.method") ||
                              (key.starts_with("preview.") && key != "preview.prompts");
        if (isUnrecorded ? isSize || isRecipe : !asked.contains(key)) keys.insert(key);
    }
    return keys;
}

void noteParent(JobForm& form, const JobMonitor& job, const char* code, int step = 0) {
    const QString label = readLabels(job.folder()).name;
    const std::string name = label.isEmpty() ? job.folder().root().filename().string() : label.toStdString();
    std::set<std::string> filledIn = filledInKeys(job);
    std::erase_if(filledIn, [&](const std::string& key) {
        return !form.fixes(key) || form.job().at(key) != job.settings().at(key);
    });
    form.inherit(std::move(filledIn));
    form.noteSource({code, {{"name", name}, {"step", step}}});
}

}  // namespace

void loadClone(JobForm& form, const JobMonitor& job) {
    form.load(askedValues(job.folder(), job.settings()));
    form.setMachine(job.machineId());
    noteParent(form, job, "draft.clone_of");
}

void loadBranch(JobForm& form, const JobMonitor& job, int step) {
    JobFile settings;
    settings.fill(job.settings());
    // A branch trains on with the one network that the step belongs to.
    chooseNetworkOfStep(settings, job.folder(), step > 0 ? step : job.progress().step);
    Json values = settings.values();
    values.erase("train.finish_by");
    values["output"] = job.folder().root().string() + "-from-" + (step > 0 ? std::to_string(step) : "average");
    const fs::path weights = weightsAt(job.folder(), step, job.progress().exportedSteps);
    if (canResumeFrom(weights)) {
        form.branch(values, weights, step, step >= job.progress().totalSteps);
        form.setMachine(job.machineId());
        return noteParent(form, job, "draft.branch_of", step);
    }

    if (const std::vector<fs::path> adapters = CheckpointFolder(weights).adapters(); adapters.empty()) {
        // A whole model brings the networks that were trained.
        for (const char* key : {"train.initial_lora", "model.components.transformer", "model.components.transformer_2"})
            values.erase(key);
        values.erase(std::string(kComponentPrefix) + values.value("train.part", ""));
        values["model.path"] = weights.string();
    } else {
        values["train.initial_lora"] = (adapters.size() == 1 ? adapters.front() : weights).string();
        // The LoRAs of an average lie side by side.
        if (const auto results = resultsByStep(job.folder()); step < 0 && results.contains(step))
            values["train.lora_rank"] = values.value("train.lora_rank", 1) * std::ssize(results.at(step).steps);
    }
    form.load(values);
    form.setMachine(job.machineId());
    form.noteSource({step > 0 ? "draft.branch_of" : "draft.branch_of_average",
                     {{"name", job.folder().root().filename().string()}, {"step", step}}});
}

std::optional<FollowUp> followUpOf(const JobMonitor& job) {
    const std::string next = job.trainedPart().value_or(TrainablePart()).next;
    if (job.status() != JobStatus::Finished || next.empty()) return std::nullopt;
    Json values{{"goal", usualGoal(job.medium())},
                {"train.part", next},
                {"model.path", newestResultOf(job.folder()).string()},
                {"output", job.folder().root().string() + "-" + next}};
    // The other settings were filled in for the part that this job trained.
    for (const auto& [key, value] : job.settings().items()) {
        const bool isAboutPreviews =
            key == "preview.prompts" || key == "preview.speaker" || key.starts_with("preview.reference");
        if (key.starts_with("data.") || key == "parallel.devices" || isAboutPreviews) values[key] = value;
    }
    return FollowUp{say({"follow_up." + next + ".label"}), say({"follow_up." + next + ".help"}), values};
}

}  // namespace danlu
