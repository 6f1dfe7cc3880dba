#include "dataset/manifest/sidecars.h"

#include "dataset/limits.h"
#include "dataset/text.h"
#include "job/error.h"

namespace danlu {

Sidecars::Sidecars(std::span<const fs::path> files, const std::vector<std::string_view>& extensions) {
    std::vector<bool> isTaken(files.size());
    for (const std::string_view extension : extensions) {
        const std::string ending = lowerCase(extension);
        for (std::size_t index = 0; index < files.size(); ++index) {
            const fs::path& file = files[index];
            if (isTaken[index] || !lowerCase(file.native()).ends_with(ending)) continue;
            isTaken[index] = true;
            const std::string stem = file.native().substr(0, file.native().size() - ending.size());
            m_stems.emplace_back(file, stem);
            m_exact.emplace(stem, file);
            m_anyCase.emplace(lowerCase(stem), stem);
        }
    }
}

std::optional<fs::path> Sidecars::claim(const fs::path& media) {
    for (const std::string& stem : {fs::path(media).replace_extension().string(), media.string()}) {
        auto found = m_exact.find(stem);
        if (found == m_exact.end()) {
            const auto similar = m_anyCase.find(lowerCase(stem));
            if (similar == m_anyCase.end()) continue;
            found = m_exact.find(similar->second);
        }
        m_claimed.insert(found->first);
        return found->second;
    }
    return std::nullopt;
}

DatasetItem Sidecars::pair(const fs::path& media, std::string_view extension) {
    DatasetItem item{.path = media};
    if (const std::optional<fs::path> caption = claim(media)) {
        readSidecar(item, *caption);
    } else {
        const std::string expected = media.stem().string() + std::string(extension);
        item.captionPlace.file = media.parent_path() / expected;
        item.problems.push_back(Message{"caption_file_missing", {{"path", media.string()}, {"name", expected}}});
    }
    return item;
}

std::vector<fs::path> Sidecars::unclaimed() const {
    std::vector<fs::path> files;
    for (const auto& [file, stem] : m_stems) {
        if (!m_claimed.contains(stem)) files.push_back(file);
    }
    return files;
}

void readSidecar(DatasetItem& item, const fs::path& file) {
    item.captionPlace.file = file;
    try {
        item.caption = trimmed(readText(file, kMostCaptionBytes));
        if (item.caption.empty()) throw InputError("caption_file_empty", {{"path", file.string()}});
    } catch (const InputError& error) {
        item.problems.push_back(error.message());
    }
}

}  // namespace danlu
