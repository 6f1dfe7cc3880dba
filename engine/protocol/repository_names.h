#pragma once

#include <string>

namespace danlu {

/// Whether a repository's name holds that of a release, whoever owns it: Comfy-Org/MiniMax-H3 holds that of
/// MiniMaxAI/MiniMax-H3. Copies and conversions are named so, and the release's licence binds them too.
bool isNamedAfter(const std::string& repository, const std::string& release);

}  // namespace danlu
