// A spiece.model is a protocol buffer, of which six fields matter here. The numbers are those of
// sentencepiece_model.proto.

#include <cmath>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "tokenizers/unigram_tokenizer.h"

namespace danlu {
namespace {

constexpr const char* kEnd = "</s>";
constexpr int kSentinels = 100;

enum class Wire : std::uint8_t { Varint = 0, Fixed64 = 1, Sized = 2, Fixed32 = 5 };
enum class PieceKind : std::uint8_t { Normal = 1, Unknown = 2, Control = 3, UserDefined = 4, Byte = 6 };

void requireValid(bool valid) {
    if (!valid) throw std::invalid_argument("Not a SentencePiece model of T5's kind");
}

std::string_view takeBytes(std::string_view& rest, std::uint64_t count) {
    requireValid(count <= rest.size());
    return std::exchange(rest, rest.substr(count)).substr(0, count);
}

std::uint64_t takeVarint(std::string_view& rest) {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        requireValid(shift < 64);
        const auto byte = static_cast<unsigned char>(takeBytes(rest, 1).front());
        value |= std::uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80) return value;
    }
}

struct Field {
    std::uint64_t number = 0;
    std::uint64_t integer = 0;
    std::string_view bytes{};
};

Field takeField(std::string_view& rest) {
    const std::uint64_t tag = takeVarint(rest);
    const auto wire = static_cast<Wire>(tag & 7U);
    if (wire == Wire::Varint) return {tag >> 3U, takeVarint(rest), {}};
    requireValid(wire == Wire::Sized || wire == Wire::Fixed32 || wire == Wire::Fixed64);
    const std::uint64_t length = wire == Wire::Sized ? takeVarint(rest) : wire == Wire::Fixed32 ? 4 : 8;
    return {tag >> 3U, 0, takeBytes(rest, length)};
}

/// `fallback` if the message lacks the field.
Field fieldOf(std::string_view message, Field fallback) {
    while (!message.empty()) {
        if (const Field field = takeField(message); field.number == fallback.number) return field;
    }
    return fallback;
}

void addPiece(Json& file, std::string_view text, float score, PieceKind kind) {
    Json& vocabulary = file["model"]["vocab"];
    const std::size_t id = vocabulary.size();
    vocabulary.push_back({text, score});
    if (kind == PieceKind::Unknown) file["model"]["unk_id"] = id;
    if (kind == PieceKind::Byte) file["model"]["byte_fallback"] = true;
    if (kind == PieceKind::Unknown || kind == PieceKind::Control || kind == PieceKind::UserDefined) {
        file["added_tokens"].push_back({{"content", text}, {"id", id}});
    }
    if (text == kEnd) file["post_processor"]["special_tokens"][kEnd]["ids"] = {id};
}

}  // namespace

Json describeSentencePieceModel(std::string_view contents) {
    Json file = Json::parse(R"({
        "normalizer": {"type": "Sequence", "normalizers": [
            {"type": "Strip", "strip_left": false, "strip_right": true},
            {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": "▁"}]},
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"},
        "post_processor": {"single": [{"Sequence": {}}, {"SpecialToken": {"id": "</s>"}}]}})");
    const std::string_view trainer = fieldOf(contents, {.number = 2}).bytes;
    const bool isUnigram = fieldOf(trainer, {.number = 3, .integer = 1}).integer == 1;
    requireValid(isUnigram);

    const std::string_view normaliser = fieldOf(contents, {.number = 3}).bytes;
    if (const std::string_view table = fieldOf(normaliser, {.number = 2}).bytes; !table.empty()) {
        Json& steps = file["normalizer"]["normalizers"];
        const Json step{{"type", "Precompiled"}, {"precompiled_charsmap", Json::binary({table.begin(), table.end()})}};
        steps.insert(steps.begin(), step);
    }

    bool hasSentinels = false;
    while (!contents.empty()) {
        const Field piece = takeField(contents);
        if (piece.number != 1) continue;
        const std::string_view text = fieldOf(piece.bytes, {.number = 1}).bytes;
        const std::string_view scoreBytes = fieldOf(piece.bytes, {.number = 2}).bytes;
        float score = 0;
        if (scoreBytes.size() == sizeof score) std::memcpy(&score, scoreBytes.data(), sizeof score);
        requireValid(!text.empty() && std::isfinite(score));
        addPiece(file, text, score, static_cast<PieceKind>(fieldOf(piece.bytes, {.number = 3, .integer = 1}).integer));
        hasSentinels = hasSentinels || text.ends_with("<extra_id_0>");
    }
    for (int sentinel = kSentinels - 1; sentinel >= 0 && !hasSentinels; --sentinel) {
        addPiece(file, "<extra_id_" + std::to_string(sentinel) + ">", 0, PieceKind::Control);
    }
    return file;
}

}  // namespace danlu
