#pragma once

#include "base/files.h"

// The JSON, YAML and TOML files among setups.

namespace danlu::setup {

/// Comments are allowed, as DeepSpeed allows them. Throws InputError, naming `origin` and the line.
Json parseSetupJson(const std::string& text, const fs::path& origin);

/// Scalars stay text, and those with a tag such as `!ref` count as computed. Throws InputError likewise.
Json parseSetupYaml(const std::string& text, const fs::path& origin);

/// Throws InputError likewise.
Json parseSetupToml(const std::string& text, const fs::path& origin);

}  // namespace danlu::setup
