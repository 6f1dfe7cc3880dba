#include "remote/wire/manifest.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "remote/wire/file_bytes.h"

namespace danlu::remote {
namespace {

std::string_view takeField(std::string_view& text, char end) {
    const std::size_t length = text.find(end);
    if (length == std::string_view::npos) throw Error("remote.bad_request");
    const std::string_view field = text.substr(0, length);
    text.remove_prefix(length + 1);
    return field;
}

std::int64_t takeNumber(std::string_view& text) {
    const std::string_view field = takeField(text, ' ');
    std::int64_t number = -1;
    std::from_chars(field.data(), field.data() + field.size(), number);
    if (number < 0) throw Error("remote.bad_request");
    return number;
}

}  // namespace

std::string encodeManifest(const Manifest& manifest) {
    std::string text;
    for (const ManifestEntry& entry : manifest) {
        text += entry.checksum + ' ' + std::to_string(entry.bytes) + ' ' + std::to_string(entry.modified) + ' ' +
                entry.name.native() + '\0';
    }
    return text;
}

Manifest decodeManifest(std::string_view text) {
    Manifest manifest;
    while (!text.empty()) {
        ManifestEntry& entry = manifest.emplace_back();
        entry.checksum = takeField(text, ' ');
        entry.bytes = takeNumber(text);
        entry.modified = takeNumber(text);
        entry.name = takeField(text, '\0');
        if (!Checksum::isOne(entry.checksum) || !leadsDownwards(entry.name)) throw Error("remote.bad_request");
    }
    return manifest;
}

bool leadsDownwards(const fs::path& name) {
    return !name.empty() && name.is_relative() && name.native().find('\0') == std::string::npos &&
           std::ranges::none_of(name, [](const fs::path& part) { return part.empty() || part == "." || part == ".."; });
}

bool isPlainName(const fs::path& name) {
    constexpr std::size_t kLongestName = 1024;
    constexpr std::size_t kLongestPart = 255;
    constexpr int kMostParts = 8;
    const auto isPlainPart = [](const fs::path& part) {
        return !part.native().starts_with('.') && part.native().size() <= kLongestPart;
    };
    return name.native().size() <= kLongestName && leadsDownwards(name) &&
           std::distance(name.begin(), name.end()) <= kMostParts && std::ranges::all_of(name, isPlainPart) &&
           std::ranges::none_of(name.native(), [](unsigned char byte) { return byte < ' ' || byte == '\\'; });
}

}  // namespace danlu::remote
