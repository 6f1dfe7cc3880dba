#include "base/encoding.h"

#include <iconv.h>
#include <unicode/ucsdet.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.h"
#include "base/text_files.h"

namespace danlu {
namespace {

std::string iconvName(const std::string& encoding) {
    std::string name = lowerCase(encoding);
    std::ranges::replace(name, '_', '-');
    // Strict Shift JIS has a yen sign in place of the backslash, which no file from Windows means.
    return name == "shift-jis" ? "cp932" : name;
}

}  // namespace

std::optional<std::string> convertText(std::string_view bytes, const std::string& from, const std::string& to) {
    iconv_t opened = iconv_open(iconvName(to).c_str(), iconvName(from).c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1) return std::nullopt;
    const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
    std::string text;
    std::array<char, 4096> block{};
    char* input = const_cast<char*>(bytes.data());
    for (std::size_t inputLeft = bytes.size(); inputLeft > 0;) {
        char* output = block.data();
        std::size_t outputLeft = block.size();
        const bool stopped = iconv(opened, &input, &inputLeft, &output, &outputLeft) == static_cast<std::size_t>(-1);
        if (stopped && errno != E2BIG) return std::nullopt;
        text.append(block.data(), output);
    }
    return text;
}

bool hasOnlyTwoByteLetters(std::string_view bytes) {
    bytes = trimmed(bytes);
    return !bytes.empty() && std::ranges::all_of(bytes, [](unsigned char byte) { return byte >= 0x80 && byte < 0xE0; });
}

EncodingGuess guessEncoding(std::string_view bytes) {
    // Nothing less will do: English with a few Chinese words in GBK scores 98 as Latin-1.
    constexpr int kCertain = 100;
    UErrorCode status = U_ZERO_ERROR;
    const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
    ucsdet_setText(detector.getAlias(), bytes.data(), static_cast<std::int32_t>(bytes.size()), &status);
    const UCharsetMatch* match = ucsdet_detect(detector.getAlias(), &status);
    if (match == nullptr) return {};
    return {ucsdet_getName(match, &status), ucsdet_getConfidence(match, &status) == kCertain};
}

std::vector<EncodingPreview> previewEncodings(std::string_view bytes) {
    constexpr std::size_t kLeadBytes = 12;
    constexpr std::size_t kShownCharacters = 32;
    std::vector<EncodingPreview> previews;
    for (const char* name :
         {"GB18030", "Big5", "Shift_JIS", "EUC-JP", "CP949", "windows-1252", "windows-1250", "windows-1251",
          "windows-1253", "windows-1254", "windows-1255", "windows-1256", "windows-874", "macintosh", "UTF-16LE"}) {
        const std::optional<std::string> text = convertText(bytes, name, "UTF-8");
        if (!text || text->find('\0') != std::string::npos) continue;
        const auto foreign = std::ranges::find_if(*text, [](unsigned char byte) { return byte >= 0x80; });
        const auto offset = foreign == text->end() ? 0 : static_cast<std::size_t>(foreign - text->begin());
        const std::string_view shown = std::string_view(*text).substr(offset - std::min(offset, kLeadBytes));
        previews.push_back({name, beginningOf(trimmed(shown), kShownCharacters)});
    }
    return previews;
}

void checkEncoding(const std::string& name) {
    if (!name.empty() && !convertText({}, name, "UTF-8")) throw InputError("encoding_invalid", {{"name", name}});
}

}  // namespace danlu
