#include "train/export/model_export.h"

#include <regex>
#include <set>

#include "job/safekeeping.h"
#include "weights/file_copy.h"
#include "weights/pickle/torch_file.h"
#include "weights/safetensors.h"
#include "weights/stored_weights.h"

namespace danlu {
namespace {

/// Configs, vocabularies and licences, by the names under which transformers and diffusers look for them.
bool isCompanion(const std::string& name) {
    static const std::set<std::string> kNames{"added_tokens.json",
                                              "chat_template.jinja",
                                              "chat_template.json",
                                              "config.json",
                                              "configuration.json",
                                              "generation_config.json",
                                              "merges.txt",
                                              "model_index.json",
                                              "modular_model_index.json",
                                              "preprocessor_config.json",
                                              "processor_config.json",
                                              "scheduler_config.json",
                                              "sentencepiece.bpe.model",
                                              "special_tokens_map.json",
                                              "spiece.model",
                                              "tokenizer.json",
                                              "tokenizer.model",
                                              "tokenizer_config.json",
                                              "video_preprocessor_config.json",
                                              "vocab.json",
                                              "vocab.txt"};
    static const std::regex kLicence(R"((LICENSE|NOTICE)([-_][A-Z0-9]+)?(\.txt|\.md)?)");
    return kNames.contains(name) || std::regex_match(name, kLicence);
}

void copyCompanions(const fs::path& from, const fs::path& to) {
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(from, absent)) {
        const fs::path name = entry.path().filename();
        if (isCompanion(name.string()) && entry.is_regular_file(absent)) copyFile(entry, to / name);
    }
}

/// A path from the root or a home folder of Linux, macOS or Windows: the whole text, or a string in the JSON that it
/// is.
bool mentionsLocalPath(const std::string& text) {
    static const std::regex kPath(R"((^|")(~?/[^/"\s]{1,255}/|[A-Za-z]:[\\/]))");
    return std::regex_search(text, kPath);
}

/// False if there were none.
bool eraseLocalPaths(nlohmann::ordered_json& config) {
    if (!config.is_object()) return false;
    std::vector<std::string> local;
    bool erased = false;
    for (const auto& [key, value] : config.items()) {
        const bool namesFile = key.ends_with("_path") || key.ends_with("_file") || key.ends_with("_dir");
        if (namesFile && value.is_string() && mentionsLocalPath(value.get<std::string>())) local.push_back(key);
        erased = eraseLocalPaths(value) || erased;
    }
    for (const std::string& key : local) config.erase(key);
    return erased || !local.empty();
}

/// Empty for what lies outside the root.
fs::path within(const fs::path& root, const fs::path& path) {
    const fs::path relative = path.lexically_relative(root);
    return relative.empty() || *relative.begin() == ".." ? fs::path() : relative;
}

void writeTrained(const fs::path& to, const StoredWeights::File& file, const RenamedWeights& weights,
                  const RenamedWeights::Values& values, const std::vector<std::string>& omitted) {
    std::vector<StoredTensor> tensors = file.contents.tensors;
    std::erase_if(tensors, [&](const StoredTensor& tensor) {
        return !weights.stored().contains(tensor.header.name) || std::ranges::count(omitted, tensor.header.name) > 0;
    });
    std::vector<TensorHeader> headers;
    for (StoredTensor& tensor : tensors) {
        tensor.header.type = exportedType(weights.stored().header(tensor.header.name).type);
        headers.push_back(tensor.header);
    }
    const auto restored = [&](const std::string& name) { return weights.restore(name, values); };
    if (file.contents.format == WeightFormat::Pickle) return pickle::writeTorchFile(to, tensors, restored);

    std::map<std::string, std::string> metadata = file.contents.metadata;
    std::erase_if(metadata, [](const auto& entry) {
        return entry.first == "_quantization_metadata" || entry.first.find("hash") != std::string::npos ||
               mentionsLocalPath(entry.second);
    });
    SafetensorsWriter writer(to, headers, metadata);
    for (const TensorHeader& header : headers) writer.write(header.name, restored(header.name));
    writer.commit();
}

/// Tools that merge or convert weights note in the header where their inputs lay.
void copyUntrained(const fs::path& to, const StoredWeights::File& file, const StoredWeights& stored) {
    std::map<std::string, std::string> metadata = file.contents.metadata;
    if (std::erase_if(metadata, [](const auto& entry) { return mentionsLocalPath(entry.second); }) == 0)
        return copyFile(file.path, to);
    std::vector<TensorHeader> headers;
    std::ranges::transform(file.contents.tensors, std::back_inserter(headers), &StoredTensor::header);
    SafetensorsWriter writer(to, headers, metadata);
    for (const TensorHeader& header : headers) writer.write(header.name, stored.tensor(header.name));
    writer.commit();
}

void writeIndex(const fs::path& folder, const WeightSet& shards) {
    const StoredWeights written(shards);
    Json index{{"metadata", {{"total_size", 0}}}};
    std::int64_t bytes = 0;
    for (const StoredWeights::File& file : written.files()) {
        for (const StoredTensor& tensor : file.contents.tensors) {
            index["weight_map"][tensor.header.name] = file.path.filename().string();
            bytes += tensor.length;
        }
    }
    index["metadata"]["total_size"] = bytes;
    writeFileAtomically(folder / (shards.name() + ".index.json"), index.dump(2) + "\n");
}

class Exporter {
public:
    Exporter(fs::path folder, const ModelFiles& files)
        : m_folder(std::move(folder)), m_files(&files), m_isPipeline(!files.json("model_index.json").empty()) {}

    void addPart(const std::string& key, const RenamedWeights::Values* values,
                 const std::vector<std::string>& omitted = {}) {
        const Part& part = m_files->parts.at(key);
        const std::optional<fs::path> place = folderOf(key, values != nullptr);
        if (!place) return;
        makeFolder(*place);
        WeightSet written;
        for (const StoredWeights::File& file : part.files->files()) {
            const fs::path& to = written.files.emplace_back(*place / nameOf(key, file, values != nullptr));
            if (values != nullptr) {
                writeTrained(to, file, *part.weights, *values, omitted);
            } else {
                copyUntrained(to, file, *part.files);
            }
        }
        if (written.files.size() > 1) writeIndex(*place, written);
        if (!part.configFile.empty()) copyFile(part.configFile, *place / "config.json");
        if (!within(m_files->root, part.path.parent_path()).empty()) copyCompanions(part.path.parent_path(), *place);
    }

    void addRest() {
        if (!fs::is_directory(m_files->root)) return;
        for (const auto& [key, path] : m_files->tokenizers) {
            const fs::path relative = within(m_files->root, path);
            if (fs::is_directory(path) && (m_isPipeline || !relative.empty())) {
                copyCompanions(path, m_folder / (relative.empty() ? fs::path(key) : relative));
            } else if (m_isPipeline && (path.extension() == ".json" || path.extension() == ".model")) {
                copyFile(path, m_folder / key / (path.extension() == ".json" ? "tokenizer.json" : "spiece.model"));
            }
        }
        for (const char* name :
             {".", "scheduler", "audio_scheduler", "processor", "image_processor", "feature_extractor"}) {
            copyCompanions(m_files->root / name, m_folder / name);
        }
    }

private:
    /// Empty for a component that stays where it is.
    [[nodiscard]] std::optional<fs::path> folderOf(const std::string& key, bool isTrained) const {
        const auto replaced = m_files->replaced.find(key);
        const Part& original = replaced == m_files->replaced.end() ? m_files->parts.at(key) : replaced->second;
        const fs::path relative = within(m_files->root, original.path.parent_path());
        if (!relative.empty()) return (m_folder / relative).lexically_normal();
        if (m_isPipeline) return m_folder / key;
        if (!isTrained) return std::nullopt;
        // Two experts that came from folders of their own have files of the same name.
        const auto isNamedAlike = [&](const auto& entry) {
            const Part& other = entry.second;
            return other.role == PartRole::Backbone && other.path.filename() == m_files->path(key).filename();
        };
        return std::ranges::count_if(m_files->parts, isNamedAlike) > 1 ? m_folder / key : m_folder;
    }

    [[nodiscard]] std::string nameOf(const std::string& key, const StoredWeights::File& file, bool isTrained) const {
        const Part& part = m_files->parts.at(key);
        if (const auto replaced = m_files->replaced.find(key); replaced != m_files->replaced.end()) {
            const Part& own = replaced->second;
            const bool canStandIn = part.files->files().size() == 1 && part.layout == own.layout &&
                                    file.contents.format == own.files->files().front().contents.format;
            if (canStandIn && fs::is_directory(m_files->root)) return own.files->set().name();
        }
        static const std::regex kQuantised(
            R"(fp8([-_]e[45]m[23](fn)?)?([-_]scaled)?|int8([-_]convrot)?|Q[2-8]_([01]|K(_[SML])?))", std::regex::icase);
        fs::path name = file.path.filename();
        if (!isTrained) return name.string();
        if (file.contents.format == WeightFormat::Gguf) name.replace_extension(".safetensors");
        return std::regex_replace(name.string(), kQuantised, "bf16");
    }

    fs::path m_folder;
    const ModelFiles* m_files;
    bool m_isPipeline;
};

}  // namespace

at::ScalarType exportedType(at::ScalarType stored) {
    return at::isFloatingType(stored) && at::elementSize(stored) < 2 ? at::kBFloat16 : stored;
}

void exportModel(const fs::path& folder, const ModelFiles& files,
                 const std::map<std::string, RenamedWeights::Values>& trained,
                 const std::vector<std::string>& omitted) {
    Exporter exporter(folder, files);
    for (const auto& [key, values] : trained) exporter.addPart(key, &values, omitted);
    for (const auto& [key, part] : files.parts) {
        // An all-in-one file has been written whole.
        if (!trained.contains(key) && part.path != files.path(kTransformer)) exporter.addPart(key, nullptr);
    }
    exporter.addRest();
}

void removeLocalPaths(const fs::path& folder) {
    for (const fs::path& name : visibleFilesIn(folder)) {
        // The keys of a vocabulary are tokens, which may look like anything.
        if (!name.string().ends_with("config.json") && !name.string().ends_with("model_index.json")) continue;
        auto config = nlohmann::ordered_json::parse(readFile(folder / name), nullptr, false);
        if (eraseLocalPaths(config)) writeFileAtomically(folder / name, config.dump(2) + "\n");
    }
}

}  // namespace danlu
