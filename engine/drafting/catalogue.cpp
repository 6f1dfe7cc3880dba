#include "drafting/catalogue.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/error.h"
#include "base/text_files.h"
#include "hardware/device_request.h"
#include "weights/hub/hub_cache.h"
#include "weights/stored_weights.h"

namespace danlu::drafting {
namespace {

Release whisperRelease(const std::string& size, std::int64_t bytes, const std::string& licence = "Apache-2.0") {
    const std::string name = "openai/whisper-" + size;
    // The repositories hold their weights in several formats. CosyVoice-300M looks for vocab.json here.
    const std::vector<std::string> files{"config.json", "generation_config.json", "tokenizer.json", "vocab.json",
                                         "model.safetensors"};
    return {.name = name,
            .title = "Whisper " + size,
            .files = {{name, files, bytes, "openai-mirror/whisper-" + size}},
            .licence = licence,
            .licenceAddress = "https://huggingface.co/" + name};
}

/// ModelScope has these under the same names.
Release captionerRelease(const std::string& name, std::int64_t bytes) {
    return {
        .name = name,
        .title = name.substr(name.find('/') + 1),
        .files = {{name, {"config.json", "generation_config.json", "tokenizer.json", "model*.safetensors*"}, bytes}},
        .licence = "Apache-2.0",
        .licenceAddress = "https://huggingface.co/" + name};
}

/// The ONNX Community's exports of Peng Zheng's BiRefNet.
Release maskerRelease(const std::string& title, std::int64_t bytes) {
    const std::string name = "onnx-community/" + title + "-ONNX";
    return {.name = name,
            .title = title,
            .files = {{name, {"onnx/model.onnx"}, bytes}},
            .licence = "MIT",
            .licenceAddress = "https://huggingface.co/" + name};
}

bool holdsAllOf(const fs::path& folder, const HubFiles& files) try {
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
        if (entry.is_regular_file()) names.push_back(entry.path().lexically_relative(folder));
    }
    const auto isMatched = [&](const std::string& pattern) {
        return std::ranges::any_of(names,
                                   [&](const auto& name) { return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0; });
    };
    if (!std::ranges::all_of(files.patterns, isMatched)) return false;
    return files.patterns.front().ends_with(".onnx") || !StoredWeights(weightSetAt(folder)).shortfall();
} catch (const std::runtime_error&) {
    return false;
}

std::optional<fs::path> downloadedFolder(const Release& release) {
    const HubFiles& files = release.files.front();
    for (const fs::path& folder : findInHubCache(files.repository, files.modelScopeRepository)) {
        if (holdsAllOf(folder, files)) return folder;
    }
    return std::nullopt;
}

const Release& defaultRelease(DraftKind kind, const std::string& devices) {
    using enum DeviceRequest::Kind;
    const DeviceRequest::Kind wanted = parseDevices(devices).kind;
    const bool hasGpu = wanted == Automatic ? !detectMachine().gpus.empty() : wanted != Cpu;
    const auto found = std::ranges::find_if(draftingReleases(), [&](const DraftingRelease& each) {
        return each.kind == kind && (hasGpu ? each.isGpuDefault : each.isCpuDefault);
    });
    TORCH_CHECK(found != draftingReleases().end(), "No model is the default for this kind of draft");
    return found->release;
}

}  // namespace

std::span<const DraftingRelease> draftingReleases() {
    using enum DraftKind;
    static const std::vector<DraftingRelease> releases{
        {.kind = Transcript, .release = whisperRelease("large-v3-turbo", 1'622'000'000, "MIT"), .isGpuDefault = true},
        {.kind = Transcript, .release = whisperRelease("large-v3", 3'091'000'000)},
        {.kind = Transcript, .release = whisperRelease("large-v2", 6'177'000'000)},
        {.kind = Transcript, .release = whisperRelease("medium", 3'059'000'000)},
        {.kind = Transcript, .release = whisperRelease("small", 970'000'000), .isCpuDefault = true},
        {.kind = Transcript, .release = whisperRelease("base", 294'000'000)},
        {.kind = Transcript, .release = whisperRelease("tiny", 154'000'000)},
        {.kind = Caption,
         .release = captionerRelease("Qwen/Qwen3-VL-4B-Instruct", 8'890'000'000),
         .isGpuDefault = true},
        {.kind = Caption, .release = captionerRelease("Qwen/Qwen3-VL-2B-Instruct", 4'270'000'000)},
        {.kind = Caption, .release = captionerRelease("Qwen/Qwen3-VL-8B-Instruct", 17'550'000'000)},
        {.kind = Caption,
         .release = captionerRelease("HuggingFaceTB/SmolVLM2-500M-Video-Instruct", 2'035'000'000),
         .isCpuDefault = true},
        {.kind = Caption, .release = captionerRelease("HuggingFaceTB/SmolVLM2-256M-Video-Instruct", 1'030'000'000)},
        {.kind = Mask,
         .release = maskerRelease("BiRefNet_lite", 224'000'000),
         .isGpuDefault = true,
         .isCpuDefault = true},
        {.kind = Mask, .release = maskerRelease("BiRefNet", 973'000'000)},
    };
    return releases;
}

const Release* findDraftingRelease(const std::string& name) {
    for (const DraftingRelease& each : draftingReleases()) {
        if (lowerCase(each.release.name) == lowerCase(name)) return &each.release;
    }
    return nullptr;
}

DraftingModelListing listDraftingModels(DraftKind kind, const std::string& devices) {
    const Release& usual = defaultRelease(kind, devices);
    DraftingModelListing listing;
    for (const DraftingRelease& each : draftingReleases()) {
        if (each.kind != kind) continue;
        const Release& release = each.release;
        listing.models.push_back({.name = release.name,
                                  .title = release.title,
                                  .bytes = release.files.front().bytes,
                                  .licence = release.licence,
                                  .licenceAddress = release.licenceAddress,
                                  .downloaded = downloadedFolder(release).has_value(),
                                  .isDefault = &release == &usual});
    }
    return listing;
}

ModelFolder findDraftingModel(DraftKind kind, const std::string& nameOrFolder, const std::string& devices) {
    if (std::error_code absent; fs::exists(nameOrFolder, absent)) {
        // A file of the hub cache is a link, which leads out of its folder.
        const fs::path given = fs::absolute(nameOrFolder);
        if (kind == DraftKind::Mask && !fs::is_directory(given)) return {given.filename().string(), given};
        const fs::path folder = fs::canonical(fs::is_directory(given) ? given : given.parent_path());
        const std::string repository = repositoryOf(folder);
        return {repository.empty() ? folder.filename().string() : repository, folder};
    }
    const Release* release = nameOrFolder.empty() ? &defaultRelease(kind, devices) : findDraftingRelease(nameOrFolder);
    if (release == nullptr) {
        const std::vector<fs::path> cached = findInHubCache(nameOrFolder);
        if (cached.empty()) throw InputError("drafting.model_missing", {{"path", nameOrFolder}});
        return {nameOrFolder, cached.front()};
    }
    const auto entry = std::ranges::find(draftingReleases(), release, [](const auto& each) { return &each.release; });
    if (entry->kind != kind) throw InputError("drafting.model_of_other_kind", {{"name", release->name}});
    if (const std::optional<fs::path> folder = downloadedFolder(*release)) return {release->name, *folder};
    throw InputError("drafting.model_not_downloaded",
                     {{"name", release->name}, {"bytes", release->files.front().bytes}});
}

}  // namespace danlu::drafting
