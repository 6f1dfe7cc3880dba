#include "models/discovery/tokenizer_search.h"

#include <algorithm>

#include "weights/stored_weights.h"

namespace danlu {
namespace {

/// From ComfyUI/models/text_encoders/<a folder of the user's> up to ComfyUI.
constexpr int kLevelsAbove = 4;

bool holdsTokenizer(const fs::path& folder) {
    std::error_code absent;
    const auto holds = [&](const char* name) { return fs::exists(folder / name, absent); };
    return holds("tokenizer.json") || holds("spiece.model") || (holds("vocab.json") && holds("merges.txt"));
}

fs::path firstFileIn(const fs::path& own, std::vector<fs::path> folders, const std::vector<fs::path>& names) {
    folders.insert(folders.begin(), own);
    std::error_code absent;
    for (const fs::path& folder : folders) {
        for (const fs::path& name : names) {
            if (fs::exists(folder / name, absent)) return folder / name;
        }
    }
    return {};
}

}  // namespace

fs::path findTokenizer(const Need& need, const ModelFiles& files, const Family& family,
                       const std::vector<fs::path>& repositories) {
    if (!need.files.empty()) return firstFileIn(files.configFolder(), repositories, need.files);
    const std::string& key = need.key;
    if (holdsTokenizer(files.root / key)) return files.root / key;
    const PartKind& reader = *family.readerOf(key);
    std::vector<std::string> names = reader.tokenizerFolders;
    names.push_back(key);
    std::vector<fs::path> folders;
    const auto lookIn = [&](const fs::path& folder) {
        for (const std::string& name : names) folders.push_back(folder / name);
    };
    if (const auto encoder = files.parts.find(reader.key); encoder != files.parts.end()) {
        const Part& part = encoder->second;
        if (!part.embeddedTokenizer().empty()) return part.path;
        fs::path above = part.path.parent_path();
        folders.push_back(above);
        // What lies above a backbone belongs to other models.
        const int levels = reader.role == PartRole::Backbone ? 0 : kLevelsAbove;
        for (int level = 0; level < levels; ++level, above = above.parent_path()) lookIn(above);
    }
    lookIn(files.root);
    std::ranges::for_each(repositories, lookIn);
    const auto found = std::ranges::find_if(folders, holdsTokenizer);
    return found == folders.end() ? fs::path() : *found;
}

}  // namespace danlu
