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
/// CosyVoice 3 has a token for each of these sounds of ARPAbet and pinyin, in brackets and in this order.
constexpr const char* kPhonemes =
    "AA AA0 AA1 AA2 AE AE0 AE1 AE2 AH AH0 AH1 AH2 AO AO0 AO1 AO2 AW AW0 AW1 AW2 AY AY0 AY1 AY2 B CH D DH EH EH0 EH1 "
    "EH2 ER ER0 ER1 ER2 EY EY0 EY1 EY2 F G HH IH IH0 IH1 IH2 IY IY0 IY1 IY2 JH K L M N NG OW OW0 OW1 OW2 OY OY0 OY1 "
    "OY2 P R S SH T TH UH UH0 UH1 UH2 UW UW0 UW1 UW2 V W Y Z ZH a ai an ang ao b c ch d e ei en eng f g h i ian in "
    "ing iu ià iàn iàng iào iá ián iáng iáo iè ié iòng ióng iù iú iā iān iāng iāo iē iě iōng iū iǎ iǎn iǎng iǎo "
    "iǒng iǔ j k l m n o ong ou p q r s sh t u uang ue un uo uà uài uàn uàng uá uái uán uáng uè ué uì uí uò uó uā "
    "uāi uān uāng uē uě uī uō uǎ uǎi uǎn uǎng uǐ uǒ vè w x y z zh à ài àn àng ào á ái án áng áo è èi èn èng èr é éi "
    "én éng ér ì ìn ìng í ín íng ò òng òu ó óng óu ù ùn ú ún ā āi ān āng āo ē ēi ēn ēng ě ěi ěn ěng ěr ī īn īng ō "
    "ōng ōu ū ūn ǎ ǎi ǎn ǎng ǎo ǐ ǐn ǐng ǒ ǒng ǒu ǔ ǔn ǘ ǚ ǜ";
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

std::vector<std::string> qwenAdditions(int version) {
    std::vector<std::string> tokens = tokensIn(kQwenAdditions);
    if (version < 3) return tokens;
    tokens.emplace_back("<|endofsystem|>");
    for (const std::string& phoneme : tokensIn(kPhonemes)) tokens.push_back("[" + phoneme + "]");
    return tokens;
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

std::unique_ptr<Tokenizer> qwenTokenizer(const fs::path& path, int version, std::int64_t vocabulary) {
    const fs::path folder = qwenVocabularyAt(path);
    const auto describe = [&] {
        Json file = describeVocabularyFolder(folder);
        Json& added = file.at("added_tokens");
        const Json& pieces = file.at("model").at("vocab");
        auto next = static_cast<std::int64_t>(pieces.size());
        for (const Json& token : added) next = std::max(next, token.at("id").get<std::int64_t>() + 1);
        for (const std::string& text : qwenAdditions(version)) {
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
