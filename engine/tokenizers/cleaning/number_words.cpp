#include "tokenizers/cleaning/number_words.h"

#include <array>
#include <cstdint>
#include <functional>

#include "tokenizers/pattern.h"
#include "tokenizers/unicode.h"

namespace danlu {
namespace {

constexpr std::size_t kMostSpokenDigits = 12;
constexpr auto kEnglishUnits = std::to_array<const char*>(
    {"zero", "one",    "two",    "three",    "four",     "five",    "six",     "seven",     "eight",    "nine",
     "ten",  "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"});
constexpr auto kEnglishTens =
    std::to_array<const char*>({"twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"});
constexpr auto kChineseDigits =
    std::to_array<const char*>({"零", "一", "二", "三", "四", "五", "六", "七", "八", "九"});

using Scale = std::pair<std::int64_t, const char*>;

struct WrittenNumber {
    std::string whole;
    std::string fraction;
    std::string suffix;

    [[nodiscard]] bool isSerial() const {
        return whole.size() > kMostSpokenDigits || (whole.size() > 1 && whole[0] == '0');
    }
};

Pattern numberPattern(const std::string& suffixes) {
    return Pattern("(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\\.[0-9]+)?(?:" + suffixes + ")?");
}

std::u32string withNumbersRead(std::u32string_view text, const Pattern& pattern,
                               const std::function<std::string(const WrittenNumber&)>& read) {
    std::u32string result;
    for (const Pattern::Piece& piece : pattern.split(text)) {
        if (!piece.matches) {
            result += piece.text;
            continue;
        }
        std::string written = unicode::encode(piece.text);
        std::erase(written, ',');
        const std::size_t end = written.find_last_of("0123456789") + 1;
        const std::size_t point = std::min(written.find('.'), end);
        result +=
            unicode::decode(read({written.substr(0, point),
                                  point < end ? written.substr(point + 1, end - point - 1) : "", written.substr(end)}));
    }
    return result;
}

template <class Names>
std::string digitByDigit(const std::string& digits, const Names& names, const char* separator) {
    std::string words;
    for (const char digit : digits) words.append(words.empty() ? "" : separator).append(names.at(digit - '0'));
    return words;
}

std::string englishCardinal(std::int64_t number) {
    for (const auto& [size, name] :
         {Scale{1'000'000'000, " billion"}, {1'000'000, " million"}, {1000, " thousand"}, {100, " hundred"}}) {
        if (number < size) continue;
        const std::int64_t rest = number % size;
        return englishCardinal(number / size) + name +
               (rest == 0 ? "" : (rest < 100 ? " and " : ", ") + englishCardinal(rest));
    }
    if (number < std::ssize(kEnglishUnits)) return kEnglishUnits.at(number);
    return kEnglishTens.at(number / 10 - 2) + (number % 10 == 0 ? "" : "-" + englishCardinal(number % 10));
}

std::string englishOrdinal(const std::string& cardinal) {
    for (const auto& [ending, ordinal] : {std::pair<std::string_view, const char*>{"one", "first"},
                                          {"two", "second"},
                                          {"three", "third"},
                                          {"ve", "fth"},
                                          {"eight", "eighth"},
                                          {"nine", "ninth"},
                                          {"y", "ieth"}}) {
        if (cardinal.ends_with(ending)) return cardinal.substr(0, cardinal.size() - ending.size()) + ordinal;
    }
    return cardinal + "th";
}

/// At the start of a number, 十 needs no 一, and 二 becomes 两 before the larger units.
std::string chineseCardinal(std::int64_t number, bool leads) {
    for (const auto& [size, name] : {Scale{100'000'000, "亿"}, {10'000, "万"}, {1000, "千"}, {100, "百"}, {10, "十"}}) {
        if (number < size) continue;
        const std::int64_t count = number / size;
        const std::int64_t rest = number % size;
        std::string words = chineseCardinal(count, leads);
        if (leads && count == 1 && size == 10) words.clear();
        if (leads && count == 2 && size > 10) words = "两";
        return words + name + (rest == 0 ? "" : (rest < size / 10 ? "零" : "") + chineseCardinal(rest, false));
    }
    return kChineseDigits.at(number);
}

}  // namespace

std::u32string withEnglishNumbers(std::u32string_view text) {
    static const Pattern kNumber = numberPattern("%|(?:st|nd|rd|th)\\b");
    return withNumbersRead(text, kNumber, [](const WrittenNumber& number) {
        std::string words = number.isSerial() ? digitByDigit(number.whole, kEnglishUnits, " ")
                                              : englishCardinal(std::stoll(number.whole));
        if (!number.fraction.empty()) words += " point " + digitByDigit(number.fraction, kEnglishUnits, " ");
        return number.suffix.empty() ? words : number.suffix == "%" ? words + " percent" : englishOrdinal(words);
    });
}

std::u32string withChineseNumbers(std::u32string_view text) {
    static const Pattern kNumber = numberPattern("[%％]| ?年");
    return withNumbersRead(text, kNumber, [](const WrittenNumber& number) {
        const bool countsYears = number.suffix.ends_with("年");
        std::string words = number.isSerial() || (countsYears && number.whole.size() == 4)
                                ? digitByDigit(number.whole, kChineseDigits, "")
                                : chineseCardinal(std::stoll(number.whole), true);
        if (!number.fraction.empty()) words += "点" + digitByDigit(number.fraction, kChineseDigits, "");
        return number.suffix.empty() || countsYears ? words + number.suffix : "百分之" + words;
    });
}

}  // namespace danlu
