#include <toml++/toml.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/manifest/folder.h"
#include "dataset/manifest/listing.h"
#include "dataset/manifest/path_resolver.h"
#include "job/settings.h"

namespace danlu {
namespace {

toml::table parseToml(const fs::path& file, const std::string& encoding) {
    constexpr std::int64_t kMostBytes = 1 << 20;
    try {
        return toml::parse(readText(file, kMostBytes, encoding));
    } catch (const toml::parse_error& error) {
        throw InputError("manifest_syntax",
                         {{"path", file.string()}, {"line", error.source().begin.line}, {"language", "TOML"}});
    }
}

/// As musubi-tuner does, this takes one kind of file, from the folder itself and not from those below it.
Dataset listDirectory(const fs::path& folder, MediaKind kind, const std::string& captionExtension,
                      const std::string& encoding) {
    std::vector<Message> notes;
    std::vector<fs::path> files = listFiles(folder, notes);
    std::erase_if(files, [&](const fs::path& file) { return file != folder / file.filename(); });
    Dataset dataset = pairSidecars(files, encoding, {captionExtension});
    const MediaKind other = kind == MediaKind::Clip ? MediaKind::Image : MediaKind::Clip;
    std::erase_if(dataset.items, [&](const DatasetItem& item) { return mediaKind(item.path) == other; });
    return dataset;
}

/// One of [[datasets]], with [general] behind it.
class Entry {
public:
    Entry(const toml::node& own, const toml::table& config, fs::path file)
        : m_own(&own), m_config(&config), m_file(std::move(file)) {}

    [[nodiscard]] std::string text(const char* key, const char* fallback = "") const {
        return at(key).value_or(std::string(fallback));
    }

    /// One number or a list of them, each within the range of a job's setting.
    [[nodiscard]] std::vector<int> numbers(const char* key, const char* rangeOf) const {
        std::vector<int> all;
        const auto add = [&](const toml::node& node) {
            const Setting& range = findSetting(rangeOf);
            const int number = node.value_or(0);
            if (number < range.minimum || number > range.maximum) refuse(key);
            all.push_back(number);
        };
        if (const toml::array* list = at(key).as_array()) {
            for (const toml::node& node : *list) add(node);
        } else if (at(key)) {
            add(*at(key).node());
        }
        return all;
    }

    [[nodiscard]] int number(const char* key, const char* rangeOf, int fallback) const {
        const std::vector<int> all = numbers(key, rangeOf);
        if (all.size() > 1) refuse(key);
        return all.empty() ? fallback : all.front();
    }

    [[noreturn]] void refuse(const char* key) const {
        throw InputError("musubi_value_invalid", {{"path", m_file.string()}, {"key", key}});
    }

private:
    [[nodiscard]] toml::node_view<const toml::node> at(const char* key) const {
        return m_own->at_path(key) ? m_own->at_path(key) : (*m_config)["general"][key];
    }

    const toml::node* m_own;
    const toml::table* m_config;
    fs::path m_file;
};

ManifestSettings settingsOf(const Entry& entry) {
    constexpr std::array<std::string_view, 5> kCuts{"head", "chunk", "slide", "uniform", "full"};
    constexpr int kMusubisMostFrames = 129;
    const std::vector<int> sides = entry.numbers("resolution", "data.width");
    if (sides.size() > 2) entry.refuse("resolution");
    const auto* cut = std::ranges::find(kCuts, entry.text("frame_extraction", "head"));
    if (cut == kCuts.end()) entry.refuse("frame_extraction");
    ManifestSettings settings{.width = sides.empty() ? 0 : sides.front(),
                              .height = sides.empty() ? 0 : sides.back(),
                              .repeats = entry.number("num_repeats", "data.repeats", 0),
                              .lengths = entry.numbers("target_frames", "data.frames"),
                              .cut = static_cast<ManifestSettings::Cut>(cut - kCuts.begin()),
                              .slideStride = entry.number("frame_stride", "data.windows", 1),
                              .uniformCount = entry.number("frame_sample", "data.windows", 1)};
    if (*cut == "full") settings.lengths = {entry.number("max_frames", "data.frames", kMusubisMostFrames)};
    return settings;
}

Dataset listEntry(const Entry& entry, const fs::path& manifest, const std::string& encoding) {
    PathResolver resolver(manifest.parent_path());
    for (const auto& [key, kind] :
         {std::pair("video_directory", MediaKind::Clip), std::pair("image_directory", MediaKind::Image)}) {
        if (entry.text(key).empty()) continue;
        return listDirectory(resolver.resolve(entry.text(key)), kind, entry.text("caption_extension", ".txt"),
                             encoding);
    }
    for (const char* key : {"video_jsonl_file", "image_jsonl_file"}) {
        if (entry.text(key).empty()) continue;
        const fs::path list = resolver.resolve(entry.text(key));
        return listTable(list, list.parent_path(), encoding);
    }
    throw InputError("musubi_source_missing", {{"path", manifest.string()}});
}

}  // namespace

Dataset listMusubi(const fs::path& manifest, const std::string& encoding) {
    const toml::table config = parseToml(manifest, encoding);
    const toml::array* datasets = config["datasets"].as_array();
    if (datasets == nullptr) throw InputError("musubi_source_missing", {{"path", manifest.string()}});

    Dataset whole{.format = "musubi"};
    for (const toml::node& node : *datasets) {
        const Entry entry(node, config, manifest);
        const ManifestSettings settings = settingsOf(entry);
        for (const char* key : {"control_directory", "multiple_target"}) {
            if (node.at_path(key))
                whole.notes.push_back(Message{"columns_unused", {{"path", manifest.string()}, {"names", key}}});
        }
        Dataset part = listEntry(entry, manifest, encoding);
        for (DatasetItem& item : part.items) item.settings = settings;
        append(whole, std::move(part), manifest);
    }
    return whole;
}

}  // namespace danlu
