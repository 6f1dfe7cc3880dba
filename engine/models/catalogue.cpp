#include "models/catalogue.h"

#include <algorithm>

#include "base/error.h"
#include "family_headers.h"
#include "weights/hub/digest.h"
#include "weights/hub/hub_cache.h"
#include "weights/stored_weights.h"

namespace danlu {

std::span<const Family> allFamilies() {
    static const std::vector<Family> families{
        wan::family(),        // Wan 2.1 and 2.2
        hunyuan::family(),    // HunyuanVideo
        opensora::family(),   // Open-Sora 1.1
        cosyvoice::family(),  // CosyVoice 1, 2 and 3
        language::family(),   // Llama, Qwen2 and Qwen3. Of two families that fit a file equally, the earlier names it.
        zimage::family(),     // Z-Image
        krea2::family(),      // Krea 2
        minimax::family(),    // MiniMax-H3
    };
    return families;
}

namespace {

std::string plainName(std::string name) {
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
    constexpr std::string_view kSuffix = "-diffusers";
    if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
    return name;
}

std::pair<const Family*, const Release*> lookUp(const std::string& name) {
    for (const Family& family : allFamilies()) {
        for (const Release& release : family.releases) {
            if (plainName(release.name) == plainName(name)) return {&family, &release};
        }
    }
    return {};
}

/// Nothing unless all of its files are in one snapshot.
std::optional<Assembly> assembleEdition(const ModelSource& asked, const Release& release, const Edition& edition) {
    for (const fs::path& snapshot : findInHubCache(edition.files.repository, edition.files.modelScopeRepository)) {
        std::error_code absent;
        const auto isThere = [&](const std::string& file) { return fs::exists(snapshot / file, absent); };
        if (!std::ranges::all_of(edition.files.patterns, isThere)) continue;
        ModelSource source = asked;
        source.path = snapshot / edition.backbones.at(kTransformer);
        const ModelSource firstAlone = source;
        for (const auto& [key, file] : edition.backbones) {
            if (key != kTransformer) source.components.emplace(key, snapshot / file);
        }
        Assembly assembly = assemble(source, allFamilies(), release.variant);
        // The job's variant may have no use for the second expert.
        if (assembly.problem && assembly.problem->code == "model_part_unused")
            return assemble(firstAlone, allFamilies(), release.variant);
        return assembly;
    }
    return std::nullopt;
}

/// Of several copies in the caches, takes the first that is whole.
Assembly assembleByName(ModelSource source) {
    const std::string name = source.path.string();
    const Release* release = findRelease(name);
    std::vector<std::string> repositories{name, name + "-Diffusers"};
    std::string modelScopeName;
    if (release != nullptr && !release->files.empty()) {
        repositories.push_back(release->files.front().repository);
        modelScopeName = release->files.front().modelScopeRepository;
    }
    std::optional<Assembly> partial;
    Message refusal{release != nullptr ? "model_not_downloaded" : "model_missing", {{"path", name}}};
    for (const std::string& repository : repositories) {
        for (const fs::path& snapshot : findInHubCache(repository, modelScopeName)) {
            source.path = snapshot;
            try {
                Assembly assembly = assemble(source, allFamilies(), release != nullptr ? release->variant : "");
                if (!assembly.problem) return assembly;
                if (!partial) partial = std::move(assembly);
            } catch (const InputError& error) {
                // A download that has not reached the weights yet leaves nothing to recognise.
                if (release == nullptr || error.message().code != "model_unknown") refusal = error.message();
            }
        }
    }
    for (const Edition& edition : release != nullptr ? release->editions : std::vector<Edition>()) {
        if (std::optional<Assembly> assembly = assembleEdition(source, *release, edition)) return *assembly;
    }
    if (!partial) throw InputError(refusal);
    return *partial;
}

}  // namespace

const Family* findFamily(const std::string& name) {
    const auto family = std::ranges::find(allFamilies(), name, &Family::name);
    return family == allFamilies().end() ? nullptr : &*family;
}

const Release* findRelease(const std::string& name) {
    return lookUp(name).second;
}

Assembly inspectModel(const ModelSource& source) {
    // A job makes every real path absolute.
    if (!source.path.is_absolute()) return assembleByName(source);
    const Release* release = findRelease(repositoryOf(source.path));
    return assemble(source, allFamilies(), release != nullptr ? release->variant : "");
}

std::unique_ptr<Model> openModel(const ModelSource& source) {
    const Assembly assembly = inspectModel(source);
    if (assembly.problem) throw InputError(*assembly.problem);
    for (const auto& [key, part] : assembly.files.parts)
        std::ranges::for_each(part.files->set().files, requireRecordedDigest);
    return assembly.family->open(assembly.files);
}

std::unique_ptr<Model> openOrOutlineModel(const ModelSource& source) {
    const auto [family, release] = lookUp(source.path.string());
    if (release == nullptr || isDownloaded(*release)) return openModel(source);
    family->requireKnownComponents(source);
    for (const auto& [key, path] : source.components) {
        if (std::ranges::count(family->componentKeys(), key) == 0)
            throw InputError("model_part_unused", {{"part", key}, {"variant", release->variant}});
    }
    ModelSource settled = source;
    if (const auto part = family->partToTrain(source)) settled.part = part->name;
    return family->outline(*release, settled);
}

bool isDownloaded(const Release& release) {
    try {
        return !assembleByName({release.name}).problem;
    } catch (const InputError&) {
        return false;
    }
}

}  // namespace danlu
