#include "helpers/released_models.h"

#include <QDebug>
#include <QLockFile>

#include "base/error.h"
#include "base/installation.h"
#include "support/environment.h"
#include "weights/checksum.h"
#include "weights/hub/download.h"
#include "weights/hub/hub_cache.h"

namespace danlu::test {
namespace {

/// Found before main() gives the suites a temporary cache.
const fs::path kReleasedModelsFolder = cacheFolder() / "test-models";

}  // namespace

fs::path releasedModel(const std::string& name, const std::vector<std::string>& patterns) {
    const ScopedVariable cache("HF_HUB_CACHE", kReleasedModelsFolder.c_str());
    // An interrupted download also leaves a snapshot, so a whole one is noted.
    const fs::path whole = repositoryFolder(name) / ("whole-" + checksumOf(Json(patterns).dump()) + ".json");
    // Suites that run at once may want the same model.
    makeFolder(whole.parent_path());
    QLockFile lock(QString::fromStdString(whole.parent_path() / "tests.lock"));
    lock.setStaleLockTime(0);
    lock.lock();
    if (fs::exists(whole)) return findInHubCache(name).at(0);
    std::optional<Download> download;
    try {
        download.emplace(Hub::huggingFace(), std::vector<HubFiles>{{name, patterns}});
    } catch (const Error& error) {
        qInfo() << error.what();
        return {};
    }
    download->run();
    writeFileAtomically(whole, Json(patterns).dump());
    return download->folder();
}

}  // namespace danlu::test
