#include "models/model_scan.h"

#include <set>
#include <sstream>

#include "job/error.h"
#include "models/catalogue.h"
#include "models/recognition.h"

namespace danlu {
namespace {

/// huggingface/hub/models--owner--name/snapshots/<revision>/hunyuan-video-t2v-720p/transformers
constexpr int kDeepestScanned = 6;

/// The folders that ComfyUI's extra_model_paths.yaml names. It is a flat file: under each heading a `base_path`, and
/// for each kind of model one folder, or after "|" one a line.
std::vector<fs::path> extraFolders(const fs::path& file) {
    std::error_code absent;
    if (!fs::exists(file, absent)) return {};
    const auto trimmed = [](const std::string& text) {
        constexpr const char* kWrapping = " \t\r\"'|";
        const std::size_t first = text.find_first_not_of(kWrapping);
        return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(kWrapping) - first + 1);
    };
    const std::set<std::string> kinds{"checkpoints", "diffusion_models", "unet", "vae", "text_encoders",
                                      "clip",        "clip_vision"};
    std::vector<fs::path> folders;
    fs::path base;
    std::string key;
    std::istringstream lines(readFile(file, 1 << 20));
    for (std::string line; std::getline(lines, line);) {
        line = line.substr(0, line.find('#'));
        if (trimmed(line).empty()) continue;
        if (std::isspace(static_cast<unsigned char>(line[0])) == 0) base = file.parent_path();
        const std::size_t colon = line.find(':');
        if (colon != std::string::npos) key = trimmed(line.substr(0, colon));
        const std::string value = trimmed(line.substr(colon + 1));
        if (key == "base_path") base /= value;
        if (kinds.contains(key) && !value.empty()) folders.push_back((base / value).lexically_normal());
    }
    return folders;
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
