#include "models/discovery/model_scan.h"

#include <fnmatch.h>
#include <yaml-cpp/yaml.h>

#include <set>
#include <sstream>

#include "base/error.h"
#include "models/catalogue.h"
#include "models/discovery/recognition.h"
#include "weights/stored_weights.h"

namespace danlu {
namespace {

/// huggingface/hub/models--owner--name/snapshots/<revision>/hunyuan-video-t2v-720p/transformers
constexpr int kDeepestScanned = 6;

/// The folders that ComfyUI's extra_model_paths.yaml names: under each heading a `base_path`, and for each kind of
/// model one folder a line.
std::vector<fs::path> extraFolders(const fs::path& file) try {
    std::error_code absent;
    if (!fs::exists(file, absent)) return {};
    std::vector<fs::path> folders;
    const YAML::Node headings = YAML::Load(readFile(file, 1 << 20));
    for (const auto& heading : headings) {
        const YAML::Node section = heading.second;
        if (!section.IsMap()) continue;
        const auto textOf = [&](const char* key) { return section[key] ? section[key].Scalar() : std::string(); };
        const std::string base = textOf("base_path");
        const char* home = std::getenv("HOME");
        const fs::path root = base.starts_with("~/") && home != nullptr ? home + base.substr(1) : base;
        for (const char* kind :
             {"checkpoints", "diffusion_models", "unet", "vae", "text_encoders", "clip", "clip_vision"}) {
            std::istringstream lines(textOf(kind));
            for (std::string line; std::getline(lines, line);) {
                if (!line.empty()) folders.push_back((file.parent_path() / root / line).lexically_normal());
            }
        }
    }
    return folders;
} catch (const YAML::Exception& error) {
    throw InputError("config.yaml_damaged", {{"path", file.string()}, {"line", std::max(1, error.mark.line + 1)}});
}

}  // namespace

std::vector<Part> scanForParts(const fs::path& folder) {
    std::error_code absent;
    // The rest of ComfyUI is Python packages by the thousand.
    const bool isComfy = fs::is_directory(folder / "comfy", absent) && fs::is_directory(folder / "models", absent);
    std::vector<fs::path> folders = extraFolders(folder / "extra_model_paths.yaml");
    folders.insert(folders.begin(), isComfy ? folder / "models" : folder);

    std::vector<Part> parts;
    std::set<fs::path> seen;
    for (const fs::path& each : folders) {
        for (const WeightSet& set : weightSetsIn(each, kDeepestScanned)) {
            // Snapshots of several revisions link to the same blobs.
            if (!seen.insert(fs::weakly_canonical(set.path(), absent)).second) continue;
            try {
                std::ranges::move(recognise(set, allFamilies()), std::back_inserter(parts));
            } catch (const InputError&) {
                continue;
            }
        }
    }
    std::set<fs::path> privateFolders;
    for (const Part& part : parts) {
        if (part.role != PartRole::Backbone) continue;
        for (const std::string& name : findFamily(part.family)->privateFolders)
            privateFolders.insert(part.path.parent_path() / name);
    }
    std::erase_if(parts, [&](const Part& part) { return privateFolders.contains(part.path.parent_path()); });
    return parts;
}

fs::path modelPathOf(const Part& backbone) {
    const bool hasUsualName = backbone.files->set().nameRank() != WeightSet::kUnusualName;
    std::vector<fs::path> places = findFamily(backbone.family)->kindServing(backbone.key)->releasedAt;
    places.insert(places.end(), {"transformer*/*", "*"});
    for (const fs::path& place : places) {
        // A file of any other name is a model by itself, as in ComfyUI's folders.
        if (place.filename() == "*" && !hasUsualName) continue;
        fs::path folder = backbone.path;
        for (auto levels = std::ranges::distance(place); levels > 0; --levels) folder = folder.parent_path();
        if (::fnmatch(place.c_str(), backbone.path.lexically_relative(folder).c_str(), 0) == 0) return folder;
    }
    return backbone.path;
}

}  // namespace danlu
