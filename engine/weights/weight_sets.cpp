#include "weights/weight_sets.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <set>

#include "base/error.h"

namespace danlu {
namespace {

using Names = std::set<std::string>;

constexpr auto kExtensions =
    std::to_array<std::string_view>({".safetensors", ".sft", ".pt", ".pth", ".bin", ".ckpt", ".gguf"});
constexpr auto kUsualNames = std::to_array<std::string_view>({
    "diffusion_pytorch_model.safetensors",
    "model.safetensors",
    "diffusion_pytorch_model.bin",
    "pytorch_model.bin",
    "pytorch_model.pt",
    "mp_rank_00_model_states.pt",
    "diffusion_pytorch_model.bf16.safetensors",
    "diffusion_pytorch_model.fp16.safetensors",
    "model.bf16.safetensors",
    "model.fp16.safetensors",
});
/// A folder that was chosen by mistake, such as a home folder, must not take minutes.
constexpr int kMostFolders = 5000;

/// Into what precedes the numbers, the count of shards, and what follows.
bool matchShard(const std::string& name, std::smatch& parts) {
    if (name.find("-of-") == std::string::npos) return false;
    static const std::regex kShard(R"((.*)-00\d{3}-of-(00\d{3})(\..*))");
    return std::regex_match(name, parts, kShard) && std::stoi(parts[2]) > 0;
}

Names shardsLike(const std::string& name) {
    std::smatch parts;
    if (!matchShard(name, parts)) return {name};
    Names shards;
    for (int number = 1; number <= std::stoi(parts[2]); ++number) {
        shards.insert(fmt::format("{}-{:05}-of-{}{}", parts.str(1), number, parts.str(2), parts.str(3)));
    }
    return shards;
}

/// Only shards with unusual names need their index, so a damaged one is no reason to refuse a folder.
Names shardsListedIn(const fs::path& index) {
    Names shards;
    try {
        for (const Json& shard : readJsonFile(index).value("weight_map", Json::object())) {
            if (!shard.is_string() || fs::path(shard.get<std::string>()).has_parent_path()) return {};
            shards.insert(shard.get<std::string>());
        }
    } catch (const InputError&) {
        return {};
    }
    return shards;
}

WeightSet setOf(const fs::path& folder, const Names& names) {
    WeightSet set;
    for (const std::string& name : names) set.files.push_back(folder / name);
    return set;
}

void collect(const fs::path& folder, int depth, int& foldersLeft, std::vector<WeightSet>& sets) {
    if (--foldersLeft < 0) return;
    Names loose;
    Names subfolders;
    std::set<Names> groups;
    std::error_code unreadable;
    for (fs::directory_iterator entry(folder, unreadable); entry != fs::directory_iterator();
         entry.increment(unreadable)) {
        const std::string name = entry->path().filename().string();
        // Such as the "._" companions that macOS writes.
        if (name.starts_with('.')) continue;
        if (entry->is_directory(unreadable)) {
            subfolders.insert(name);
        } else if (name.ends_with(".index.json")) {
            groups.insert(shardsListedIn(entry->path()));
        } else if (hasWeightsExtension(name)) {
            loose.insert(name);
        }
    }
    for (const std::string& name : loose) {
        const bool isListed = std::ranges::any_of(groups, [&](const Names& group) { return group.contains(name); });
        if (!isListed) groups.insert(shardsLike(name));
    }
    for (const Names& group : groups) {
        if (!group.empty()) sets.push_back(setOf(folder, group));
    }
    if (depth == 0) return;
    for (const std::string& name : subfolders) collect(folder / name, depth - 1, foldersLeft, sets);
}

}  // namespace

std::string WeightSet::name() const {
    const std::string first = path().filename().string();
    std::smatch parts;
    return matchShard(first, parts) ? parts.str(1) + parts.str(3) : first;
}

int WeightSet::nameRank() const {
    const auto* usual = std::ranges::find(kUsualNames, name());
    return usual == kUsualNames.end() ? kUnusualName : static_cast<int>(usual - kUsualNames.begin());
}

fs::path WeightSet::configFile() const {
    fs::path config = path().parent_path() / "config.json";
    std::error_code absent;
    if (!fs::exists(config, absent)) return {};
    if (nameRank() != kUnusualName) return config;
    // The makers of Wan keep the encoders beside the transformer and its config. Two experts of one model share theirs.
    static const std::regex kExpert("(high|low)_noise");
    const auto isThisModel = [&](const WeightSet& other) {
        return std::regex_replace(other.name(), kExpert, "") == std::regex_replace(name(), kExpert, "");
    };
    return std::ranges::all_of(weightSetsIn(config.parent_path()), isThisModel) ? config : fs::path();
}

bool hasWeightsExtension(const fs::path& file) {
    return std::ranges::count(kExtensions, file.extension().string()) > 0;
}

std::vector<WeightSet> weightSetsIn(const fs::path& folder, int depth) {
    std::vector<WeightSet> sets;
    int foldersLeft = kMostFolders;
    collect(folder, depth, foldersLeft, sets);
    return sets;
}

WeightSet weightSetAt(const fs::path& fileOrFolder) {
    std::error_code absent;
    if (!fs::is_directory(fileOrFolder, absent)) {
        return setOf(fileOrFolder.parent_path(), shardsLike(fileOrFolder.filename().string()));
    }
    std::vector<WeightSet> sets = weightSetsIn(fileOrFolder);
    if (sets.empty()) throw InputError("weights.none", {{"path", fileOrFolder.string()}});
    std::ranges::stable_sort(sets, {}, &WeightSet::nameRank);
    if (sets.size() > 1 && sets[0].nameRank() == sets[1].nameRank()) {
        throw InputError("weights.several",
                         {{"path", fileOrFolder.string()}, {"first", sets[0].name()}, {"last", sets.back().name()}});
    }
    return sets.front();
}

}  // namespace danlu
