#pragma once

#include <string>

#include "base/files.h"

namespace danlu {

std::string programVersion();

/// The folder of the running program, which holds both danlu and danlu-cli.
fs::path programFolder();
/// The files that ship with Danlu: resources/ in a checkout.
fs::path resourceFolder();
/// $XDG_CACHE_HOME/danlu. Everything in it can be made again.
fs::path cacheFolder();

/// As `model.path` or `data.path`, this names the built-in miniature model or its dataset.
inline constexpr std::string_view kStarter = "starter";
fs::path starterModelFolder();
fs::path starterDatasetFolder();

}  // namespace danlu
