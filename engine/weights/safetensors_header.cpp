#include "weights/safetensors_header.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <optional>

#include "base/error.h"

namespace danlu::safetensors {
namespace {

static_assert(std::endian::native == std::endian::little, "Tensors are mapped as they are stored");

constexpr std::size_t kLengthBytes = 8;
/// The limit of the format's own library.
constexpr std::uint64_t kLongestHeader = 100'000'000;
constexpr int kDeepestHeader = 8;
constexpr std::size_t kMostSides = 16;
constexpr std::string_view kMetadata = "__metadata__";

struct TypeName {
    std::string_view name;
    at::ScalarType type;
};

constexpr auto kTypeNames = std::to_array<TypeName>({
    {"BOOL", at::kBool},
    {"U8", at::kByte},
    {"I8", at::kChar},
    {"U16", at::kUInt16},
    {"I16", at::kShort},
    {"U32", at::kUInt32},
    {"I32", at::kInt},
    {"U64", at::kUInt64},
    {"I64", at::kLong},
    {"F8_E4M3", at::kFloat8_e4m3fn},
    {"F8_E5M2", at::kFloat8_e5m2},
    {"F16", at::kHalf},
    {"BF16", at::kBFloat16},
    {"F32", at::kFloat},
    {"F64", at::kDouble},
});

[[noreturn]] void failAsDamaged(const fs::path& file) {
    throw InputError("weights.damaged", {{"path", file.string()}});
}

std::optional<std::vector<std::int64_t>> countsAt(const Json& object, const char* key) {
    const auto isCount = [](const Json& value) {
        return value.is_number_unsigned() && value.get<std::uint64_t>() <= std::numeric_limits<std::int64_t>::max();
    };
    const auto list = object.find(key);
    if (list == object.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), isCount)) return {};
    return list->get<std::vector<std::int64_t>>();
}

Entry parseEntry(const std::string& name, const Json& description, const fs::path& file) {
    const auto shape = countsAt(description, "shape");
    const auto offsets = countsAt(description, "data_offsets");
    const auto type = description.find("dtype");
    if (!shape || shape->size() > kMostSides || !offsets || offsets->size() != 2 || type == description.end() ||
        !type->is_string()) {
        failAsDamaged(file);
    }
    const auto* known = std::ranges::find(kTypeNames, type->get<std::string>(), &TypeName::name);
    if (known == kTypeNames.end()) throw InputError("weights.unknown_type", {{"path", file.string()}, {"type", *type}});

    // The sides of an empty tensor must not overflow either, since they make its strides.
    auto bytes = static_cast<std::int64_t>(at::elementSize(known->type));
    for (const std::int64_t side : *shape) {
        if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(side, 1), &bytes)) failAsDamaged(file);
    }
    if (std::ranges::count(*shape, 0) > 0) bytes = 0;
    if (offsets->back() - offsets->front() != bytes) failAsDamaged(file);
    return {{name, *shape, known->type}, offsets->front(), offsets->back()};
}

std::vector<Entry> parseEntries(const Json& header, const fs::path& file) {
    std::vector<Entry> entries;
    for (const auto& [name, description] : header.items()) {
        if (name != kMetadata) entries.push_back(parseEntry(name, description, file));
    }
    std::ranges::sort(entries, {}, [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
    return entries;
}

/// A header is three levels deep. Without the limit, a file of brackets would cost eighty times its size in memory.
bool isShallow(std::string_view text) {
    int depth = 0;
    bool inString = false;
    for (std::size_t at = 0; at < text.size() && depth <= kDeepestHeader; ++at) {
        const char letter = text[at];
        if (letter == '\\') ++at;
        if (letter == '"') inString = !inString;
        if (!inString && (letter == '[' || letter == '{')) ++depth;
        if (!inString && (letter == ']' || letter == '}')) --depth;
    }
    return depth <= kDeepestHeader;
}

Json parseHeader(std::string_view text, const fs::path& file) {
    Json header = isShallow(text) ? Json::parse(text, nullptr, false) : Json();
    if (!header.is_object()) failAsDamaged(file);
    return header;
}

}  // namespace

FileContents parse(std::string_view contents, const fs::path& file) {
    if (contents.size() <= kLengthBytes) return {.cutOff = true};
    std::uint64_t length = 0;
    std::memcpy(&length, contents.data(), kLengthBytes);
    if (length > kLongestHeader || contents[kLengthBytes] != '{') {
        throw InputError("weights.not_safetensors", {{"path", file.string()}});
    }
    if (contents.size() < kLengthBytes + length) return {.cutOff = true};

    const Json header = parseHeader(contents.substr(kLengthBytes, length), file);
    const auto dataStart = static_cast<std::int64_t>(kLengthBytes + length);
    FileContents parsed;
    std::int64_t promised = 0;
    for (const Entry& entry : parseEntries(header, file)) {
        if (entry.begin != promised || entry.end > std::numeric_limits<std::int64_t>::max() - dataStart) {
            failAsDamaged(file);
        }
        promised = entry.end;
        parsed.tensors.push_back({entry.header, dataStart + entry.begin, entry.end - entry.begin});
    }
    if (const auto metadata = header.find(kMetadata); metadata != header.end() && metadata->is_object()) {
        for (const auto& [key, value] : metadata->items()) {
            if (value.is_string()) parsed.metadata[key] = value;
        }
    }
    const std::int64_t present = std::ssize(contents) - dataStart;
    if (present > promised) failAsDamaged(file);
    parsed.cutOff = present < promised;
    return parsed;
}

std::string formatHeader(std::span<const Entry> entries, const std::map<std::string, std::string>& metadata) {
    Json header = Json::object();
    for (const auto& [tensor, begin, end] : entries) {
        const auto* known = std::ranges::find(kTypeNames, tensor.type, &TypeName::type);
        TORCH_CHECK(known != kTypeNames.end(), "A safetensors file cannot hold the type ", tensor.type);
        header[tensor.name] = {{"dtype", known->name}, {"shape", tensor.shape}, {"data_offsets", {begin, end}}};
    }
    header[std::string(kMetadata)] = metadata;

    std::string text = toLine(header);
    text.append((kLengthBytes - text.size() % kLengthBytes) % kLengthBytes, ' ');
    const auto length = std::bit_cast<std::array<char, kLengthBytes>>(std::uint64_t{text.size()});
    return std::string(length.begin(), length.end()) + text;
}

}  // namespace danlu::safetensors
