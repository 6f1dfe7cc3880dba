#include "runner/packing/portable.h"

#include <algorithm>

#include "base/error.h"
#include "base/installation.h"
#include "job/course/automatic.h"
#include "job/course/first_part.h"
#include "job/safekeeping.h"
#include "job/settings.h"
#include "runner/course/recipe.h"
#include "runner/packing/carried_dataset.h"
#include "runner/packing/carried_model.h"
#include "runner/packing/file_tree.h"
#include "train/checkpoints/checkpoint_store.h"

namespace danlu {
namespace {

constexpr std::string_view kInputsFolder = "inputs";

/// Unlike a run, this sets no damaged checkpoint aside.
std::optional<Checkpoint> newestToResume(const JobFolder& folder, std::vector<Message>& notes) {
    const CheckpointStore store(folder);
    for (const int step : store.steps()) {
        if (nameIsTaken(folder.checkpoint(step).record())) {
            Checkpoint checkpoint(store.folderOf(step));
            if (checkpoint.isIntact()) return checkpoint;
        }
        notes.push_back({"pack_checkpoint_skipped", {{"step", step}}});
    }
    if (store.isEmpty()) return std::nullopt;
    throw InputError("resume_state_gone", {{"path", store.folderOf(store.steps().front()).string()}});
}

class Packer {
public:
    explicit Packer(JobFile job) : m_job(std::move(job)), m_values(m_job.values()) {}

    void addProgress() {
        const JobFolder folder(m_job.at("output").get<std::string>());
        std::set<fs::path> files{folder.root() / ".automatic.json"};
        if (const std::optional<Checkpoint> checkpoint = newestToResume(folder, m_copy.notes)) {
            m_copy.step = checkpoint->step();
            const CheckpointFolder saved(checkpoint->folder());
            files.insert({saved.record(), saved.root() / ".star.json", folder.root() / ".pace.json"});
            const Json checksums = saved.checksums();
            for (const auto& entry : checksums.items()) files.insert(saved.root() / fs::path(entry.key()).filename());
        }
        std::error_code absent;
        for (const fs::path& file : fs::recursive_directory_iterator(FirstPart::folderIn(folder), absent))
            files.insert(file);
        std::erase_if(files, std::not_fn(isRegularFile));
        m_copy.progress = filesBelow({}, folder.root(), files);
    }

    void addDatasets() {
        const std::vector<DataSource> sources = readSources(m_job);
        int excluded = 0;
        for (std::size_t index = 0; index < sources.size(); ++index) {
            Json& values = index == 0 ? m_values : m_values["data.sources"][index - 1];
            const std::string prefix = index == 0 ? "data." : "";
            if (values.at(prefix + "path") == kStarter && sources[index].masks.folder.empty()) continue;
            const std::string name = index == 0 ? "data" : "data-" + std::to_string(index + 1);
            CarriedDataset dataset = CarriedDataset::of(sources[index], fs::path(kInputsFolder) / name);
            values[prefix + "path"] = dataset.path;
            if (!dataset.maskFolder.empty()) values[prefix + "mask_folder"] = dataset.maskFolder;
            excluded += dataset.excludedFiles;
            std::ranges::move(dataset.files, std::back_inserter(m_copy.inputs));
        }
        if (excluded > 0) m_copy.notes.push_back({"pack_excluded", {{"count", excluded}}});
    }

    void addModel(const PackingOptions& options) {
        CarriedModel model = CarriedModel::of(m_job, fs::path(kInputsFolder) / "model", options.edition);
        m_copy.downloads = std::move(model.downloads);
        if (options.carriesModel) {
            m_values.update(model.values);
            std::ranges::move(model.files, std::back_inserter(m_copy.inputs));
            return;
        }
        for (const auto& [key, value] : model.values.items()) {
            if (!value.get<std::string>().starts_with(std::string(kInputsFolder) + "/")) m_values[key] = value;
        }
        if (!model.files.empty()) m_copy.notes.push_back({"pack_model_left"});
    }

    /// A LoRA to start from, a first frame, a reference recording.
    void addOtherFiles() {
        // A checkpoint has the first values already.
        if (m_copy.step > 0) m_values.erase("train.initial_lora");
        for (const Setting& setting : allSettings()) {
            const std::string& key = setting.key;
            const bool isCarried =
                key == "output" || key == "preview.turbo" || key.starts_with("model.") || key.starts_with("data.");
            if (setting.kind != SettingKind::Path || isCarried || !m_values.contains(key)) continue;
            const fs::path path = m_values[key].get<std::string>();
            if (path.is_relative()) continue;
            // `export.reference` has to name one of the dataset's own recordings.
            const auto isIt = [&](const PortableFile& file) {
                std::error_code absent;
                return file.source.filename() == path.filename() && fs::equivalent(file.source, path, absent);
            };
            if (const auto known = std::ranges::find_if(m_copy.inputs, isIt); known != m_copy.inputs.end()) {
                m_values[key] = known->name;
                continue;
            }
            const fs::path place = fs::path(kInputsFolder) / key;
            std::ranges::move(filesBelow(place, path.parent_path(), filesNamedBy(path)),
                              std::back_inserter(m_copy.inputs));
            m_values[key] = place / path.filename();
        }
    }

    PortableJob finish() {
        m_values["output"] = ".";
        // Paths that start at no folder stay relative.
        JobFile copy{fs::path()};
        copy.fill(m_values);
        m_copy.jobFile = copy.toToml();
        return std::move(m_copy);
    }

private:
    /// Of a folder, its files but a checkpoint's state; of a file, also PEFT's config, which is read with it.
    static std::set<fs::path> filesNamedBy(const fs::path& path) {
        std::set<fs::path> files;
        for (const fs::path& name : visibleFilesIn(path)) files.insert(path / name);
        files.erase(CheckpointFolder(path).state());
        if (!files.empty()) return files;
        if (const CheckpointFolder beside(path.parent_path()); path == beside.peftAdapter())
            files.insert(beside.peftConfig());
        std::erase_if(files, std::not_fn(isRegularFile));
        files.insert(path);
        return files;
    }

    JobFile m_job;
    Json m_values;
    PortableJob m_copy;
};

}  // namespace

PortableJob makePortable(JobFile job, const PackingOptions& options) {
    for (const char* required : {"output", "model.path", "data.path"}) std::ignore = job.at(required);
    inheritChoices(job);
    Packer packer(std::move(job));
    packer.addProgress();
    packer.addDatasets();
    packer.addModel(options);
    packer.addOtherFiles();
    return packer.finish();
}

}  // namespace danlu
