// T5's family of tokenizers, read from tokenizer.json. The SentencePiece library would not do: the pipelines use
// Hugging Face's port of it, which treats unknown characters, spaces and special tokens differently.

#include "tokenizers/unigram_tokenizer.h"

#include <algorithm>
#include <functional>
#include <stdexcept>

#include "tokenizers/added_tokens.h"
#include "tokenizers/character_map.h"
#include "tokenizers/unicode.h"
#include "tokenizers/unigram.h"

namespace danlu {
namespace {

constexpr char32_t kWordStart = U'▁';

using UnigramNormaliser = std::function<std::u32string(std::u32string_view)>;

void requireUnigram(bool supported) {
    if (!supported) throw std::invalid_argument("Not a tokenizer of T5's kind");
}

UnigramNormaliser stripping(bool left, bool right) {
    return [=](std::u32string_view text) {
        if (left) text = unicode::withoutLeadingSpace(text);
        return std::u32string(right ? unicode::withoutTrailingSpace(text) : text);
    };
}

UnigramNormaliser replacingRunsOfSpaces(const std::u32string& replacement) {
    return [=](std::u32string_view text) {
        std::u32string result;
        for (std::size_t run = text.find(U"  "); run != std::u32string_view::npos; run = text.find(U"  ")) {
            result.append(text.substr(0, run)).append(replacement);
            text.remove_prefix(std::min(text.find_first_not_of(U' ', run), text.size()));
        }
        return result.append(text);
    };
}

UnigramNormaliser parseUnigramNormaliser(const Json& step) {
    if (step.at("type") == "Precompiled") {
        const Json& table = step.at("precompiled_charsmap");
        if (!table.is_binary()) return CharacterMap::fromBase64(table.get<std::string>());
        return CharacterMap(std::string(table.get_binary().begin(), table.get_binary().end()));
    }
    if (step.at("type") == "Strip") return stripping(step.at("strip_left"), step.at("strip_right"));
    requireUnigram(step.at("type") == "Replace" && step.at("pattern").at("Regex") == " {2,}");
    return replacingRunsOfSpaces(unicode::decode(step.at("content").get<std::string>()));
}

std::vector<UnigramNormaliser> parseNormalisers(const Json& normaliser) {
    if (normaliser.is_null()) return {};
    if (normaliser.at("type") != "Sequence") return {parseUnigramNormaliser(normaliser)};
    std::vector<UnigramNormaliser> steps;
    for (const Json& step : normaliser.at("normalizers")) steps.push_back(parseUnigramNormaliser(step));
    return steps;
}

std::int64_t parseEndId(const Json& postProcessor) {
    const Json& pattern = postProcessor.at("single");
    requireUnigram(pattern.size() == 2 && pattern.at(0).contains("Sequence"));
    const auto name = pattern.at(1).at("SpecialToken").at("id").get<std::string>();
    return postProcessor.at("special_tokens").at(name).at("ids").at(0).get<std::int64_t>();
}

class T5Tokenizer final : public Tokenizer {
public:
    explicit T5Tokenizer(const Json& file)
        : m_addedTokens(file.at("added_tokens")),
          m_normalisers(parseNormalisers(file.at("normalizer"))),
          m_unigram(file.at("model")),
          m_endId(parseEndId(file.at("post_processor"))) {
        const Json& stage = file.at("pre_tokenizer");
        m_splitsAtAllSpaces = stage.at("type") == "Sequence";
        requireUnigram(!m_splitsAtAllSpaces || (stage.at("pretokenizers").size() == 2 &&
                                                stage.at("pretokenizers").at(0).at("type") == "WhitespaceSplit"));
        const Json& splitter = m_splitsAtAllSpaces ? stage.at("pretokenizers").at(1) : stage;
        requireUnigram(splitter.at("type") == "Metaspace" && splitter.at("replacement") == "▁" &&
                       splitter.value("split", true));
        const std::string scheme = splitter.value("prepend_scheme", "always");
        m_firstStretchStartsWord = scheme != "never" && splitter.value("add_prefix_space", true);
        m_laterStretchesStartWords = m_firstStretchStartsWord && scheme == "always";
    }

    [[nodiscard]] std::vector<std::int64_t> encode(std::string_view text, std::int64_t limit) const override {
        const std::u32string characters = unicode::decode(text);
        std::vector<std::int64_t> ids;
        bool startsWord = m_firstStretchStartsWord;
        for (std::u32string_view rest = characters; !rest.empty() && std::ssize(ids) < limit;) {
            const AddedTokens::Stretch stretch = m_addedTokens.take(rest);
            appendStretch(stretch.text, startsWord, ids);
            if (stretch.tokenAfter) ids.push_back(*stretch.tokenAfter);
            startsWord = m_laterStretchesStartWords;
        }
        ids.resize(std::clamp<std::int64_t>(limit - 1, 0, std::ssize(ids)));
        ids.push_back(m_endId);
        return ids;
    }

private:
    void appendStretch(std::u32string_view stretch, bool startsWord, std::vector<std::int64_t>& ids) const {
        std::u32string text(stretch);
        for (const UnigramNormaliser& normalise : m_normalisers) text = normalise(text);
        if (!m_splitsAtAllSpaces) return appendWords(text, startsWord, ids);
        for (std::u32string_view rest = unicode::withoutLeadingSpace(text); !rest.empty();) {
            const std::u32string part(rest.begin(), std::ranges::find_if(rest, unicode::isSpace));
            appendWords(part, m_laterStretchesStartWords, ids);
            rest = unicode::withoutLeadingSpace(rest.substr(part.size()));
        }
    }

    void appendWords(std::u32string text, bool startsWord, std::vector<std::int64_t>& ids) const {
        std::ranges::replace(text, U' ', kWordStart);
        if (startsWord && !text.empty() && text.front() != kWordStart) text.insert(0, 1, kWordStart);
        for (std::u32string_view rest = text; !rest.empty();) {
            const std::u32string_view word = rest.substr(0, rest.find(kWordStart, 1));
            m_unigram.appendIds(word, ids);
            rest.remove_prefix(word.size());
        }
    }

    AddedTokens m_addedTokens;
    std::vector<UnigramNormaliser> m_normalisers;
    Unigram m_unigram;
    std::int64_t m_endId;
    /// As the files from before 2023 do.
    bool m_splitsAtAllSpaces = false;
    bool m_firstStretchStartsWord = true;
    bool m_laterStretchesStartWords = true;
};

}  // namespace

std::unique_ptr<Tokenizer> unigramTokenizer(const Json& file) {
    return std::make_unique<T5Tokenizer>(file);
}

}  // namespace danlu
