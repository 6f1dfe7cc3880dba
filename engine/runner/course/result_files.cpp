#include "runner/course/result_files.h"

#include <algorithm>

#include "base/words.h"
#include "job/safekeeping.h"
#include "models/catalogue.h"
#include "weights/hub/hub_cache.h"

namespace danlu {
namespace {

std::string jobName(const JobSetup& setup) {
    return setup.job.output.filename().string();
}

bool getsNamedCopies(const JobSetup& setup) {
    const Exporter& exporter = *setup.task.exporter;
    return exporter.staysAnAdapter(setup.job) && exporter.traits().adapterIsOneFile;
}

/// A folder's name may take all of the 255 bytes that a file's can have, and leave none for the ending.
std::string withRoomForEnding(std::string name) {
    std::size_t length = 200;
    if (name.size() <= length) return name;
    const auto continuesCharacter = [](unsigned char byte) { return (byte & 0xC0U) == 0x80U; };
    while (length > 0 && continuesCharacter(name[length])) --length;
    name.resize(length);
    return name;
}

fs::path namedCopyOf(const JobSetup& setup, const std::string& expert) {
    std::string name = withRoomForEnding(jobName(setup)) + (expert.empty() ? "" : "_" + expert) + ".safetensors";
    // A hidden file would be no part of the result, and these others would pass for an expert's or a state's.
    if (name.starts_with('.') || CheckpointFolder::adapterNameOf(name) || name == CheckpointFolder("").state())
        name.insert(0, "lora-");
    return name;
}

/// As people know it, where the catalogue has it.
std::string baseModelTitle(const ModelFiles& files) {
    if (const Release* release = findRelease(repositoryOf(files.root))) return release->title;
    const Family* family = findFamily(files.family);
    if (family != nullptr && std::ranges::count(family->releases, files.variant, &Release::variant) == 1)
        return std::ranges::find(family->releases, files.variant, &Release::variant)->title;
    return files.family + " " + files.variant;
}

}  // namespace

FileMetadata adapterMetadata(const JobSetup& setup, const std::vector<int>& steps) {
    const Job& job = setup.job;
    if (!job.adapter) return {};
    const ModelFiles& files = setup.model->files();
    const Json& values = setup.file.values();
    // The file has the scale folded into its matrices, and an average has its LoRAs side by side.
    const std::string rank = std::to_string(job.adapter->rank * std::ssize(steps));
    FileMetadata metadata{
        {"modelspec.sai_model_spec", "1.0.0"},
        {"modelspec.architecture", files.family + "-" + files.variant + "/" + nameOf(job.adapter->kind)},
        {"modelspec.implementation", "danlu"},
        {"modelspec.title", jobName(setup)},
        {"ss_output_name", jobName(setup)},
        {"ss_base_model_version", baseModelTitle(files)},
        {"ss_steps", std::to_string(std::ranges::max(steps))},
        {"ss_network_dim", rank},
        {"ss_network_alpha", rank},
        {"ss_learning_rate", Json(job.rate.peak).dump()},
        {"ss_lr_scheduler", job.rate.schedule},
        {"ss_lr_warmup_steps", std::to_string(job.rate.warmupSteps)},
        {"ss_total_batch_size", std::to_string(job.draws.batch)},
        {"ss_optimizer", nameOf(job.optimizer)},
        {"ss_seed", std::to_string(job.seed)},
        {"danlu.trained_alpha", Json(job.adapter->alpha).dump()}};
    if (job.adapter->kind == AdapterKind::Lokr) metadata["danlu.lokr_factor"] = std::to_string(job.adapter->factor);
    if (steps.size() > 1) metadata["danlu.average_of"] = Json(steps).dump();
    if (const std::string repository = repositoryOf(files.root); !repository.empty())
        metadata["ss_sd_model_name"] = repository;
    if (values.contains("data.width") && values.contains("data.height")) {
        const std::string width = values["data.width"].dump();
        const std::string height = values["data.height"].dump();
        metadata["modelspec.resolution"] = width + "x" + height;
        metadata["ss_resolution"] = "(" + width + ", " + height + ")";
    }
    const std::string typed = values.value("train.trigger_word", "");
    if (const std::string word(words::trimmed(typed)); !word.empty()) {
        metadata["modelspec.trigger_phrase"] = word;
        // kohya's scripts count every tag of every caption here. Managers offer the most frequent as the trigger.
        Json frequency;
        frequency["dataset"][word] = 1;
        metadata["ss_tag_frequency"] = toLine(frequency);
    }
    return metadata;
}

std::vector<fs::path> addNamedCopies(const JobSetup& setup, const fs::path& folder) {
    std::vector<fs::path> names;
    if (!getsNamedCopies(setup)) return names;
    for (const fs::path& file : CheckpointFolder(folder).adapters()) {
        names.push_back(namedCopyOf(setup, CheckpointFolder::adapterNameOf(file).value_or("")));
        linkOrCopy(file, folder / names.back());
    }
    return names;
}

std::vector<std::string> expectedResults(const JobSetup& setup) {
    const fs::path exported = JobFolder("").exported();
    if (!getsNamedCopies(setup)) return {exported.string()};
    const DrawSettings& draws = setup.job.draws;
    // An expert that no timestep reaches learns nothing, and is left out.
    constexpr double kInside = 1e-6;
    const int noisiest = setup.model->expertFor(std::max(draws.lowestSigma, draws.highestSigma - kInside));
    const int cleanest = setup.model->expertFor(draws.lowestSigma);
    std::vector<std::string> files;
    for (int index = 0; const Expert& expert : setup.model->experts()) {
        if (index == noisiest || index == cleanest)
            files.push_back((exported / namedCopyOf(setup, expert.name)).string());
        ++index;
    }
    return files;
}

}  // namespace danlu
