// tiktoken lists no merges: any two neighbours that spell a token are joined, the token of the lowest rank first.

#include <sstream>
#include <stdexcept>

#include "tokenizers/byte_level_tokenizer.h"
#include "tokenizers/byte_pairs.h"

namespace danlu {
namespace {

std::string fromBase64(std::string_view text) {
    constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string bytes;
    std::size_t bits = 0;
    int count = 0;
    for (const char digit : text.substr(0, text.find('='))) {
        const std::size_t value = kDigits.find(digit);
        if (value == std::string_view::npos) throw std::invalid_argument("Not base64");
        bits = bits << 6 | value;
        count += 6;
        if (count < 8) continue;
        count -= 8;
        bytes += static_cast<char>(bits >> count);
    }
    return bytes;
}

}  // namespace

Json readTiktokenRanks(const fs::path& file) {
    Json ranks = Json::object();
    std::istringstream lines(readFile(file));
    for (std::string token; lines >> token;) {
        std::int64_t rank = 0;
        if (!(lines >> rank)) throw std::invalid_argument("A token without a rank");
        std::string piece;
        for (const char byte : fromBase64(token)) piece += letterOf(byte);
        ranks[piece] = rank;
    }
    return ranks;
}

Json describeRanks(Json ranks) {
    Json file;
    file["model"]["vocab"] = std::move(ranks);
    file["model"]["merges"] = nullptr;
    file["model"]["ignore_merges"] = true;
    file["added_tokens"] = Json::array();
    file["pre_tokenizer"] = {{"type", "ByteLevel"}, {"add_prefix_space", false}};
    return file;
}

}  // namespace danlu
