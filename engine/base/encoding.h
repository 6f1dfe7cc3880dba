#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace danlu {

/// Nothing if the bytes are not valid in the one encoding, or cannot be written in the other.
std::optional<std::string> convertText(std::string_view bytes, const std::string& from, const std::string& to);

/// Whether the bytes, apart from blanks around them, are all of the kind that UTF-8 uses for two-byte letters.
bool hasOnlyTwoByteLetters(std::string_view bytes);

struct EncodingGuess {
    std::string name;
    bool isSure = false;
};

/// What ICU's detector takes the bytes for.
EncodingGuess guessEncoding(std::string_view bytes);

struct EncodingPreview {
    std::string name;
    std::string text;
};

/// The first words that are not ASCII, in each common encoding in which all of the bytes are valid.
std::vector<EncodingPreview> previewEncodings(std::string_view bytes);

/// Throws InputError unless the name is empty or that of an encoding.
void checkEncoding(const std::string& name);

}  // namespace danlu
