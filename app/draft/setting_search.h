#pragma once

#include <QString>
#include <string>
#include <vector>

#include "job/settings.h"

namespace danlu {

/// Those of `keys` that the words name: by key, by label in either language, or as other trainers do. Only if none is
/// named does the help count too.
std::vector<std::string> findSettings(const std::vector<std::string>& keys, const QString& words);

}  // namespace danlu
