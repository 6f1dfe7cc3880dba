#include "models/discovery/model_scan.h"

#include <yaml-cpp/yaml.h>

#include <set>
#include <sstream>

#include "base/error.h"
#include "models/catalogue.h"
#include "models/discovery/recognition.h"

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
    // A text model in another model's folder is that one's component, as CosyVoice2's Qwen is.
    std::set<fs::path> owners;
    const auto isOftenAComponent = [](const Part& part) {
        return std::ranges::find(allFamilies(), part.family, &Family::name)->isOftenAComponent;
    };
    for (const Part& part : parts) {
        if (part.key == kTransformer && !isOftenAComponent(part) && part.path.extension() == ".pt")
            owners.insert(part.path.parent_path());
    }
    std::erase_if(parts, [&](const Part& part) {
        return isOftenAComponent(part) && owners.contains(part.path.parent_path().parent_path());
    });
    return parts;
}

}  // namespace danlu
