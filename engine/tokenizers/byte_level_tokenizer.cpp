#include "tokenizers/byte_level_tokenizer.h"

#include <algorithm>
#include <functional>
#include <stdexcept>

#include "tokenizers/added_tokens.h"
#include "tokenizers/byte_pairs.h"
#include "tokenizers/pattern.h"
#include "tokenizers/unicode.h"

namespace danlu {
namespace {

/// What a "ByteLevel" step splits by, unless it is told not to.
constexpr const char* kGpt2Words = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

using Normaliser = std::function<std::u32string(std::u32string_view)>;
using Ids = std::vector<std::int64_t>;

struct Splitter {
    Pattern pattern;
    bool keepsOnlyMatches = false;
};

void require(bool supported) {
    if (!supported) throw std::invalid_argument("Not a byte-level tokenizer");
}

/// A stage is absent, one step, or a sequence with its steps under `listKey`.
Json stepsOf(const Json& file, const char* stageKey, const char* listKey) {
    const Json stage = file.value(stageKey, Json());
    if (stage.is_null()) return Json::array();
    return stage.at("type") == "Sequence" ? stage.at(listKey) : Json::array({stage});
}

Pattern patternOf(const Json& step) {
    return Pattern(step.at("pattern").at("Regex").get<std::string>());
}

Normaliser parseNormaliser(const Json& step) {
    if (step.at("type") == "NFC") return unicode::composed;
    if (step.at("type") == "Lowercase") return unicode::lowercased;
    require(step.at("type") == "Replace");
    return [pattern = patternOf(step),
            replacement = unicode::decode(step.at("content").get<std::string>())](std::u32string_view text) {
        std::u32string result;
        for (const Pattern::Piece& piece : pattern.split(text)) result += piece.matches ? replacement : piece.text;
        return result;
    };
}

Splitter parseSplitter(const Json& step) {
    if (step.at("type") == "Digits") return {Pattern(step.at("individual_digits").get<bool>() ? "\\p{N}" : "\\p{N}+")};
    require(step.at("type") == "Split");
    const bool keepsOnlyMatches = step.at("behavior") == "Removed" && step.at("invert") == true;
    require(keepsOnlyMatches || step.at("behavior") == "Isolated");
    return {patternOf(step), keepsOnlyMatches};
}

std::vector<Splitter> parseSplitters(Json steps) {
    require(!steps.empty());
    const Json last = steps.back();
    require(last.at("type") == "ByteLevel" && last.at("add_prefix_space") == false);
    steps.erase(steps.size() - 1);
    std::vector<Splitter> splitters;
    for (const Json& step : steps) splitters.push_back(parseSplitter(step));
    if (last.value("use_regex", true)) splitters.push_back({Pattern(kGpt2Words)});
    return splitters;
}

Json addedTokens(const Json& file, bool normalised) {
    Json tokens = Json::array();
    std::ranges::copy_if(file.at("added_tokens"), std::back_inserter(tokens),
                         [&](const Json& token) { return token.value("normalized", false) == normalised; });
    return tokens;
}

class ByteLevelTokenizer final : public Tokenizer {
public:
    explicit ByteLevelTokenizer(const Json& file)
        : m_rawTokens(addedTokens(file, false)),
          m_normalisedTokens(addedTokens(file, true)),
          m_splitters(parseSplitters(stepsOf(file, "pre_tokenizer", "pretokenizers"))),
          m_bytePairs(file.at("model")) {
        for (const Json& step : stepsOf(file, "normalizer", "normalizers"))
            m_normalisers.push_back(parseNormaliser(step));
        for (const Json& step : stepsOf(file, "post_processor", "processors")) addSurroundings(step);
    }

    [[nodiscard]] Ids encode(std::string_view text, std::int64_t limit) const override {
        const std::int64_t room = std::max<std::int64_t>(limit - std::ssize(m_before) - std::ssize(m_after), 0);
        const std::u32string characters = unicode::decode(text);
        Ids ids;
        for (std::u32string_view rest = characters; !rest.empty() && std::ssize(ids) < room;) {
            const AddedTokens::Stretch stretch = m_rawTokens.take(rest);
            appendStretch(stretch.text, ids);
            if (stretch.tokenAfter) ids.push_back(*stretch.tokenAfter);
        }
        ids.resize(std::min(room, std::ssize(ids)));
        ids.insert(ids.begin(), m_before.begin(), m_before.end());
        ids.insert(ids.end(), m_after.begin(), m_after.end());
        return ids;
    }

private:
    void addSurroundings(const Json& step) {
        if (step.at("type") == "ByteLevel") return;
        if (step.at("type") == "RobertaProcessing") {
            m_before.push_back(step.at("cls").at(1));
            m_after.push_back(step.at("sep").at(1));
            return;
        }
        require(step.at("type") == "TemplateProcessing");
        Ids* side = &m_before;
        for (const Json& item : step.at("single")) {
            if (item.contains("Sequence")) {
                side = &m_after;
                continue;
            }
            const auto name = item.at("SpecialToken").at("id").get<std::string>();
            for (const Json& id : step.at("special_tokens").at(name).at("ids")) side->push_back(id);
        }
    }

    void appendStretch(std::u32string_view raw, Ids& ids) const {
        std::u32string text(raw);
        for (const Normaliser& normalise : m_normalisers) text = normalise(text);
        for (std::u32string_view rest = text; !rest.empty();) {
            const AddedTokens::Stretch stretch = m_normalisedTokens.take(rest);
            appendWords(stretch.text, 0, ids);
            if (stretch.tokenAfter) ids.push_back(*stretch.tokenAfter);
        }
    }

    /// Each splitter works on the pieces that the one before it made.
    void appendWords(std::u32string_view text, std::size_t level, Ids& ids) const {
        if (level == m_splitters.size()) return m_bytePairs.appendIds(unicode::encode(text), ids);
        for (const Pattern::Piece& piece : m_splitters[level].pattern.split(text)) {
            if (piece.matches || !m_splitters[level].keepsOnlyMatches) appendWords(piece.text, level + 1, ids);
        }
    }

    /// Those that are looked for before the text is normalised, and after.
    AddedTokens m_rawTokens;
    AddedTokens m_normalisedTokens;
    std::vector<Normaliser> m_normalisers;
    std::vector<Splitter> m_splitters;
    BytePairs m_bytePairs;
    Ids m_before;
    Ids m_after;
};

}  // namespace

std::unique_ptr<Tokenizer> byteLevelTokenizer(const Json& file) {
    return std::make_unique<ByteLevelTokenizer>(file);
}

}  // namespace danlu
