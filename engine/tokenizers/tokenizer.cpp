#include "tokenizers/tokenizer.h"

#include <stdexcept>

#include "base/error.h"
#include "tokenizers/byte_level_tokenizer.h"
#include "tokenizers/unigram_tokenizer.h"

namespace danlu {
namespace {

/// The fullest description comes first, and is the one reported as missing.
fs::path tokenizerFileIn(const fs::path& folder) {
    std::error_code error;
    for (const char* name : {"tokenizer.json", "spiece.model"}) {
        if (fs::is_regular_file(folder / name, error)) return folder / name;
    }
    const bool hasBoth = fs::exists(folder / "vocab.json", error) && fs::exists(folder / "merges.txt", error);
    return folder / (hasBoth ? "vocab.json" : "tokenizer.json");
}

}  // namespace

std::unique_ptr<Tokenizer> buildTokenizer(const std::function<Json()>& describe, const fs::path& origin) {
    const auto unusable = [&] { return InputError("tokenizer.unusable", {{"path", origin.string()}}); };
    try {
        const Json file = describe();
        return file.at("model").contains("merges") ? byteLevelTokenizer(file) : unigramTokenizer(file);
    } catch (const Json::exception&) {
        throw unusable();
    } catch (const std::invalid_argument&) {
        throw unusable();
    }
}

std::unique_ptr<Tokenizer> openTokenizer(const fs::path& path) {
    std::error_code error;
    const fs::path file = fs::is_directory(path, error) ? tokenizerFileIn(path) : path;
    if (file.filename() == "vocab.json" || file.filename() == "merges.txt") {
        return buildTokenizer([&] { return describeVocabularyFolder(file.parent_path()); }, file);
    }
    if (file.extension() == ".json") return buildTokenizer([&] { return readJsonFile(file); }, file);
    return parseTokenizer(readFile(file), file);
}

std::unique_ptr<Tokenizer> parseTokenizer(std::string_view contents, const fs::path& origin) {
    const bool isJson = contents.starts_with('{');
    return buildTokenizer([&] { return isJson ? Json::parse(contents) : describeSentencePieceModel(contents); },
                          origin);
}

}  // namespace danlu
