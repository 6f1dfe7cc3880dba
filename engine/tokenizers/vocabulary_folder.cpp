// vocab.json and merges.txt say nothing of how a text is prepared, so the steps come from the kind of tokenizer.

#include <sstream>
#include <stdexcept>

#include "tokenizers/byte_level_tokenizer.h"

namespace danlu {
namespace {

constexpr const char* kClipStart = "<|startoftext|>";
constexpr const char* kEndOfText = "<|endoftext|>";
constexpr const char* kClipWords = R"('s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+)";
constexpr const char* kQwen2Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

Json readMerges(const fs::path& file) {
    Json merges = Json::array();
    std::istringstream lines(readFile(file));
    for (std::string line; std::getline(lines, line);) {
        if (line.ends_with('\r')) line.pop_back();
        const bool isHeading = merges.empty() && line.find("#version") != std::string::npos;
        if (!line.empty() && !isHeading) merges.push_back(line);
    }
    return merges;
}

Json addedTokensOf(const Json& config, const Json& vocabulary) {
    Json tokens = Json::array();
    if (!config.contains("added_tokens_decoder")) {
        for (const char* name : {kClipStart, kEndOfText}) {
            if (vocabulary.contains(name)) tokens.push_back({{"content", name}, {"id", vocabulary.at(name)}});
        }
        return tokens;
    }
    for (const auto& [id, token] : config.at("added_tokens_decoder").items()) {
        tokens.push_back(token);
        tokens.back()["id"] = Json::parse(id);
    }
    return tokens;
}

Json splitting(const char* words, bool keepsOnlyMatches, bool splitsAgain) {
    const Json split{{"type", "Split"},
                     {"pattern", {{"Regex", words}}},
                     {"behavior", keepsOnlyMatches ? "Removed" : "Isolated"},
                     {"invert", keepsOnlyMatches}};
    const Json bytes{{"type", "ByteLevel"}, {"add_prefix_space", false}, {"use_regex", splitsAgain}};
    return {{"type", "Sequence"}, {"pretokenizers", {split, bytes}}};
}

void addClipSteps(Json& file) {
    const Json spaces{{"type", "Replace"}, {"pattern", {{"Regex", "\\s+"}}}, {"content", " "}};
    file["normalizer"] = {{"type", "Sequence"}, {"normalizers", {{{"type", "NFC"}}, spaces, {{"type", "Lowercase"}}}}};
    file["pre_tokenizer"] = splitting(kClipWords, true, true);
    const auto token = [&](const char* name) { return Json::array({name, file.at("model").at("vocab").at(name)}); };
    const Json surroundings{{"type", "RobertaProcessing"}, {"cls", token(kClipStart)}, {"sep", token(kEndOfText)}};
    file["post_processor"] = surroundings;
    file["model"]["end_of_word_suffix"] = "</w>";
    file["model"]["unk_token"] = kEndOfText;
}

}  // namespace

Json describeVocabularyFolder(const fs::path& folder) {
    const fs::path configFile = folder / "tokenizer_config.json";
    const Json config = fs::exists(configFile) ? readJsonFile(configFile) : Json::object();
    Json file;
    file["model"]["vocab"] = readJsonFile(folder / "vocab.json");
    file["model"]["merges"] = readMerges(folder / "merges.txt");
    file["added_tokens"] = addedTokensOf(config, file["model"]["vocab"]);
    if (file["model"]["vocab"].contains(kClipStart)) {
        addClipSteps(file);
    } else if (config.value("tokenizer_class", "").starts_with("Qwen2")) {
        file["normalizer"] = {{"type", "NFC"}};
        file["pre_tokenizer"] = splitting(kQwen2Words, false, false);
    } else {
        throw std::invalid_argument("Neither CLIP's vocabulary nor Qwen2's");
    }
    return file;
}

}  // namespace danlu
