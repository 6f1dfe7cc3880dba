#include "dataset/encoding.h"

#include <iconv.h>
#include <unicode/ucsdet.h>

#include <algorithm>
#include <array>
#include <memory>

#include "dataset/text.h"
#include "job/error.h"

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

void checkEncoding(const std::string& name) {
    if (!name.empty() && !convertText({}, name, "UTF-8")) throw InputError("encoding_invalid", {{"name", name}});
}

}  // namespace danlu
