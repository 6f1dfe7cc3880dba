#include "runner/packing/carried_model.h"

#include <algorithm>

#include "base/error.h"
#include "base/installation.h"
#include "job/job.h"
#include "job/safekeeping.h"
#include "job/settings.h"
#include "models/catalogue.h"
#include "runner/packing/file_tree.h"
#include "tasks/task.h"
#include "weights/hub/hub_cache.h"
#include "weights/stored_weights.h"

namespace danlu {
namespace {

/// The weights, and those of the files that describe them which exist.
std::set<fs::path> filesOfSet(const WeightSet& set, std::set<fs::path> descriptions) {
    std::erase_if(descriptions, std::not_fn(isRegularFile));
    descriptions.insert(set.files.begin(), set.files.end());
    return descriptions;
}

/// A network's weights with their config and their index of shards, or a tokenizer's files.
std::set<fs::path> filesOfComponent(const ModelFiles& model, const std::string& key) {
    const fs::path& path = model.path(key);
    std::set<fs::path> files;
    if (const auto part = model.parts.find(key); part != model.parts.end()) {
        const WeightSet& set = part->second.files->set();
        files = filesOfSet(set, {part->second.configFile, path.parent_path() / (set.name() + ".index.json")});
    } else if (fs::is_directory(path)) {
        for (const fs::path& file : fs::directory_iterator(path)) {
            if (!hasWeightsExtension(file)) files.insert(file);
        }
    } else {
        files = {path};
    }
    std::erase_if(files, std::not_fn(isRegularFile));
    return files;
}

/// What describes the model, and goes into an export of it. Weights that the job does not open are other editions or
/// other models, unless the export has to hold them.
std::set<fs::path> companionsIn(const fs::path& folder, bool withAllWeights) {
    std::set<fs::path> files;
    for (const fs::path& name : visibleFilesIn(folder)) {
        const bool isOfJob = JobFolder(folder / *name.begin()).hasRun();
        if (!isOfJob && (withAllWeights || !hasWeightsExtension(name))) files.insert(folder / name);
    }
    return files;
}

/// Such a tokenizer is found there again.
bool liesInItsEncoder(const ModelFiles& files, const std::string& key) {
    return files.tokenizers.contains(key) &&
           std::ranges::any_of(files.parts, [&](const auto& part) { return part.second.path == files.path(key); });
}

/// Nothing unless the release's name opens the very backbone that these files have.
std::optional<NeededDownload> downloadOf(const ModelFiles& files, ModelSource source) {
    const fs::path& backbone = files.path(kTransformer);
    for (const Release& release : findFamily(files.family)->releases) {
        source.path = release.name;
        try {
            const Assembly named = inspectModel(source);
            if (named.problem || named.files.path(kTransformer) != backbone) continue;
        } catch (const InputError&) {
            continue;
        }
        const auto edition = std::ranges::find_if(release.editions, [&](const Edition& each) {
            return std::ranges::any_of(each.backbones, [&](const auto& file) {
                return backbone.native().ends_with("/" + file.second.native());
            });
        });
        return NeededDownload{.name = release.name, .edition = edition == release.editions.end() ? "" : edition->name};
    }
    return std::nullopt;
}

class ModelCarrier {
public:
    ModelCarrier(const JobFile& job, fs::path place)
        : m_job(&job),
          m_source(ModelSource::from(job)),
          m_model(openOrOutlineModel(m_source)),
          m_place(std::move(place)) {}

    CarriedModel carry(const std::string& edition) {
        const ModelFiles& files = m_model->files();
        const bool isOutline = !files.parts.contains(kTransformer);
        if (m_job->at("model.path") == kStarter) {
            addNamedComponents();
        } else if (isOutline) {
            addByName("model.path", {m_source.path.string(), edition});
            addNamedComponents();
        } else if (const std::optional<NeededDownload> download = releaseOf(files)) {
            addByName("model.path", *download);
            addNamedComponents();
        } else {
            addWholeModel(files);
        }
        addTwin();
        const std::optional<HubFiles> helper = m_model->helperLora();
        if (helper && !m_job->has("train.helper_lora"))
            m_result.downloads.push_back({.name = helper->repository, .patterns = helper->patterns});
        return std::move(m_result);
    }

private:
    /// A backbone that the job names itself is carried even where a release lends the rest.
    [[nodiscard]] std::optional<NeededDownload> releaseOf(const ModelFiles& files) const {
        const bool namesBackbone = m_source.components.contains(kTransformer);
        if (namesBackbone && m_source.path.is_absolute()) return std::nullopt;
        if (m_source.path.is_relative() && (namesBackbone || findRelease(m_source.path.string()) == nullptr))
            return NeededDownload{m_source.path.string()};
        return downloadOf(files, m_source);
    }

    void addByName(const std::string& key, const NeededDownload& download) {
        m_result.values[key] = download.name;
        m_result.downloads.push_back(download);
    }

    /// Gives the name of `path` in the copy. Folders keep their names, since those tell experts and editions apart.
    fs::path add(const std::string& folder, const fs::path& path, const std::set<fs::path>& files) {
        std::set<fs::path> held = files;
        held.insert(fs::is_directory(path) ? path / "any" : path);
        const fs::path top = commonFolderOf(held).parent_path();
        std::ranges::move(filesBelow(m_place / folder, top, files), std::back_inserter(m_result.files));
        return m_place / folder / path.lexically_relative(top);
    }

    /// A file with the rest of its set, or a whole folder.
    fs::path addAsNamed(const std::string& folder, const fs::path& path) {
        if (fs::is_directory(path)) return add(folder, path, companionsIn(path, true));
        if (!hasWeightsExtension(path)) return add(folder, path, {path});
        const WeightSet set = weightSetAt(path);
        return add(folder, path, filesOfSet(set, {set.configFile()}));
    }

    void addComponent(const std::string& key) {
        const ModelFiles& files = m_model->files();
        m_result.values[std::string(kComponentPrefix) + key] =
            files.has(key) ? add(key, files.path(key), filesOfComponent(files, key))
                           : addAsNamed(key, m_source.components.at(key));
    }

    void addNamedComponents() {
        for (const auto& [key, path] : m_source.components) addComponent(key);
    }

    void addWholeModel(const ModelFiles& files) {
        const bool isFolder = fs::is_directory(files.root);
        std::set<fs::path> own;
        if (isFolder) own = companionsIn(files.root, taskFor(*m_model).exporter->traits().holdsFrozenNetworks);
        std::set<std::string> keys;
        for (const auto& [key, part] : files.parts) keys.insert(key);
        for (const auto& [key, path] : files.tokenizers) keys.insert(key);
        for (const auto& [key, path] : m_source.components) keys.insert(key);
        for (const std::string& key : keys) {
            const bool isNamed = m_source.components.contains(key);
            const bool isOwn = !isNamed && (isFolder ? *files.path(key).lexically_relative(files.root).begin() != ".."
                                                     : key == kTransformer);
            if (isOwn) {
                own.merge(filesOfComponent(files, key));
            } else if (isNamed || !liesInItsEncoder(files, key)) {
                addComponent(key);
            }
        }
        // The model is recognised by its own backbone, even where the job names another.
        if (const auto replaced = files.replaced.find(kTransformer); replaced != files.replaced.end())
            own.merge(filesOfSet(replaced->second.files->set(), {replaced->second.configFile}));
        m_result.values["model.path"] = add("base", files.root, own);
        // Here the release's name may have settled it.
        if (!repositoryOf(files.root).empty() && !m_job->has("model.variant"))
            m_result.values["model.variant"] = files.variant;
    }

    void addTwin() {
        const std::string key = "preview.turbo";
        if (!m_job->has(key)) return;
        const fs::path path = m_job->at(key).get<std::string>();
        const Release* release = fs::is_directory(path) ? findRelease(repositoryOf(path)) : nullptr;
        if (path.is_relative() || release != nullptr) {
            addByName(key, {release != nullptr ? release->name : path.string()});
        } else {
            m_result.values[key] = addAsNamed("turbo", path);
        }
    }

    const JobFile* m_job;
    ModelSource m_source;
    std::unique_ptr<Model> m_model;
    fs::path m_place;
    CarriedModel m_result;
};

}  // namespace

CarriedModel CarriedModel::of(const JobFile& job, const fs::path& place, const std::string& edition) {
    return ModelCarrier(job, place).carry(edition);
}

}  // namespace danlu
