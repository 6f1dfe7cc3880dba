#pragma once

#include <set>

#include "protocol/portable_job.h"

namespace danlu {

/// Links are followed.
bool isRegularFile(const fs::path& path);

/// The deepest folder that holds all of these files, going by their paths alone. There must be at least one.
fs::path commonFolderOf(const std::set<fs::path>& files);

/// The files of a copy in which `place` stands for the folder `top`. Throws InputError if one is gone.
std::vector<PortableFile> filesBelow(const fs::path& place, const fs::path& top, const std::set<fs::path>& files);

PortableFile madeFile(fs::path name, std::string text);

}  // namespace danlu
