#pragma once

#include "base/files.h"

namespace danlu::cosyvoice {

/// Reads HyperPyYAML as data, and runs nothing. What `!new:a.b.C`, `!name:` or `!apply:` tags becomes an object with
/// "_class": "a.b.C", and a list of arguments its "_args". `!ref` is resolved, with its arithmetic. Throws InputError,
/// naming `origin`.
Json parseHyperYaml(const std::string& text, const fs::path& origin);

/// The text of a file that has been parsed, with an empty string for each absolute path among its values.
std::string withoutLocalPaths(std::string text);

}  // namespace danlu::cosyvoice
