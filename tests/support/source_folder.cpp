#include "support/source_folder.h"

#include "base/installation.h"

namespace danlu::test {

std::filesystem::path sourceFolder() {
    // The build links its resources to the checkout's.
    return resourceFolder().parent_path();
}

}  // namespace danlu::test
