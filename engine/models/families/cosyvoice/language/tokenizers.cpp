#include "models/families/cosyvoice/language/tokenizers.h"

#include <fmt/format.h>

#include <sstream>

#include "base/error.h"
#include "tokenizers/byte_level_tokenizer.h"

namespace danlu::cosyvoice {
namespace {

/// In the order of their ids.
constexpr const char* kWhisperLanguages =
    "en zh de es ru ko fr ja pt tr pl ca nl ar sv it id hi fi vi he uk el ms cs ro da hu ta no th ur hr bg lt la mi ml "
    "cy sk te fa lv bn sr az sl kn et mk br eu is hy ne mn bs kk sq sw gl mr pa si km sn yo so af oc ka be tg sd gu am "
    "yi lo uz fo ht ps tk nn mt sa lb my bo tl mg as tt haw ln ha ba jw su yue";
constexpr const char* kQwenAdditions =
    "<|endoftext|> <|im_start|> <|im_end|> <|endofprompt|> [breath] <strong> </strong> [noise] [laughter] [cough] "
    "[clucking] [accent] [quick_breath] <laughter> </laughter> [hissing] [sigh] [vocalized-noise] [lipsmack] [mn]";
constexpr int kLastTimestamp = 1500;

std::vector<std::string> tokensIn(const char* list) {
    std::istringstream words(list);
    return {std::istream_iterator<std::string>(words), {}};
}

std::vector<std::string> whisperSpecials(std::int64_t languages) {
    std::vector<std::string> names = tokensIn(kWhisperLanguages);
    names.resize(std::min(languages, std::ssize(names)));
    names.insert(names.begin(), {"endoftext", "startoftranscript"});
    names.insert(names.end(), {"translate", "transcribe", "startoflm", "startofprev", "nospeech", "notimestamps"});
    for (int step = 0; step <= kLastTimestamp; ++step)
        names.push_back(fmt::format("{}.{:02}", step / 50, step % 50 * 2));
    for (std::string& name : names) name = fmt::format("<|{}|>", name);
    return names;
}

Json whisperRanks(const fs::path& file) {
    if (file.extension() != ".json") return readTiktokenRanks(file);
    const Json stored = readJsonFile(file);
    const bool isWholeTokenizer = stored.value("model", Json()).is_object();
    Json ranks = isWholeTokenizer ? stored.at("model").at("vocab") : stored;
    ranks.erase("<|endoftext|>");
    return ranks;
}

/// Any other vocabulary would be read without complaint, and spoken as noise.
void requireIdsBelow(const Json& file, std::int64_t vocabulary) {
    const auto fits = [&](const Json& id) { return id.is_number_integer() && id >= 0 && id < vocabulary; };
    const Json& pieces = file.at("model").at("vocab");
    const Json& added = file.at("added_tokens");
    if (!std::ranges::all_of(pieces, fits) ||
        !std::ranges::all_of(added, [&](const Json& token) { return fits(token.at("id")); })) {
        throw std::invalid_argument("An id lies outside the embedding");
    }
}

}  // namespace

std::vector<fs::path> whisperVocabularyNames() {
    return {"multilingual.tiktoken", "vocab.json", "tokenizer.json"};
}

fs::path whisperVocabularyAt(const fs::path& path) {
    std::error_code absent;
    if (!fs::is_directory(path, absent)) return path;
    for (const fs::path& name : whisperVocabularyNames()) {
        if (fs::exists(path / name, absent)) return path / name;
    }
    return path / whisperVocabularyNames().front();
}

std::unique_ptr<Tokenizer> whisperTokenizer(const fs::path& path, std::int64_t languages, std::int64_t vocabulary) {
    const fs::path origin = whisperVocabularyAt(path);
    const auto describe = [&] {
        Json file = describeRanks(whisperRanks(origin));
        auto next = static_cast<std::int64_t>(file.at("model").at("vocab").size());
        for (const std::string& token : whisperSpecials(languages))
            file["added_tokens"].push_back({{"content", token}, {"id", next++}});
        // The English-only Whispers have GPT-2's vocabulary, which is one token shorter.
        if (next != vocabulary) throw InputError("cosyvoice_vocabulary_wrong", {{"path", origin.string()}});
        requireIdsBelow(file, vocabulary);
        return file;
    };
    return buildTokenizer(describe, origin);
}

fs::path qwenVocabularyAt(const fs::path& path) {
    std::error_code absent;
    return fs::is_directory(path, absent) ? path : path.parent_path();
}

std::unique_ptr<Tokenizer> qwenTokenizer(const fs::path& path, std::int64_t vocabulary) {
    const fs::path folder = qwenVocabularyAt(path);
    const auto describe = [&] {
        Json file = describeVocabularyFolder(folder);
        Json& added = file.at("added_tokens");
        const Json& pieces = file.at("model").at("vocab");
        auto next = static_cast<std::int64_t>(pieces.size());
        for (const Json& token : added) next = std::max(next, token.at("id").get<std::int64_t>() + 1);
        for (const std::string& text : tokensIn(kQwenAdditions)) {
            const auto isIt = [&](const Json& token) { return token.at("content") == text; };
            if (std::ranges::any_of(added, isIt)) continue;
            added.push_back({{"content", text}, {"id", pieces.contains(text) ? pieces.at(text) : Json(next++)}});
        }
        requireIdsBelow(file, vocabulary);
        return file;
    };
    return buildTokenizer(describe, folder);
}

}  // namespace danlu::cosyvoice
