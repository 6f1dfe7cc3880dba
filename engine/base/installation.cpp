#include "base/installation.h"

#include <cstdlib>

namespace danlu {

std::string programVersion() {
    return DANLU_VERSION;
}

fs::path programFolder() {
    return fs::read_symlink("/proc/self/exe").parent_path();
}

fs::path resourceFolder() {
    return fs::weakly_canonical(programFolder() / "../share/danlu");
}

fs::path cacheFolder() {
    if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache == '/') {
        return fs::path(cache) / "danlu";
    }
    const char* home = std::getenv("HOME");
    return (home != nullptr ? fs::path(home) / ".cache" : fs::temp_directory_path()) / "danlu";
}

fs::path starterModelFolder() {
    return resourceFolder() / "starter/model";
}

fs::path starterDatasetFolder() {
    return resourceFolder() / "starter/dataset";
}

}  // namespace danlu
