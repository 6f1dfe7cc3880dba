#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace danlu {

/// A text file as UTF-8, with "\n" line ends and no byte-order mark. One that is not Unicode is read in `encoding`, or
/// without that only if its encoding is certain. Throws InputError.
std::string readText(const fs::path& file, std::int64_t limitBytes, const std::string& encoding = {});
/// Whether readText failed for want of the right encoding.
bool isEncodingProblem(const Message& problem);

/// New text for a part of SavedText::text().
struct Replacement {
    std::size_t offset = 0;
    std::size_t length = 0;
    std::string text;
};

/// A text file's bytes, read as by readText, for editing.
class SavedText {
public:
    /// Throws InputError, which names `file`.
    SavedText(const std::string& bytes, const fs::path& file, const std::string& encoding);

    [[nodiscard]] const std::string& text() const { return m_text; }
    /// The bytes with these parts replaced, in rising order. Encoding, line ends and byte-order mark stay, unless the
    /// encoding cannot hold the new text so that it is read back: then the file becomes UTF-8.
    [[nodiscard]] std::string edited(const std::vector<Replacement>& replacements) const;

private:
    std::string m_chosenEncoding;
    std::string m_encoding;
    std::string m_decoded;  ///< In UTF-8, and otherwise as saved.
    std::string m_text;
    bool m_isSpreadsheet;
};

/// With "\n" for every line end, and without zero bytes.
std::string withPlainLineEnds(std::string_view text);

/// Without the blanks at either end, counting no-break, zero-width and full-width spaces.
std::string_view trimmed(std::string_view text);

/// At most so many characters of UTF-8 text, on one line, and ending in "…" if there is more.
std::string beginningOf(std::string_view text, std::size_t characters);

/// A file's name as UTF-8, decoded as by readText or else with its bytes spelt out.
std::string nameAsText(const std::string& name, const std::string& encoding);

/// Changes ASCII letters only.
std::string lowerCase(std::string_view text);

/// In lower case, with its dot.
std::string extensionOf(const fs::path& file);

}  // namespace danlu
