#include "base/error.h"
#include "cli/commands.h"
#include "cli/model_report.h"
#include "models/catalogue.h"
#include "models/discovery/model_scan.h"
#include "weights/hub/hub_cache.h"

namespace danlu::cli {
namespace {

Json releaseReport(const Family& family, const Release& release) {
    std::int64_t bytes = 0;
    for (const HubFiles& files : release.files) bytes += files.bytes;
    const auto outline = family.outlinePart ? family.outlinePart(release, ModelSource().part) : family.outline(release);
    Json report{{"name", release.name},
                {"title", release.title},
                {"family", family.name},
                {"variant", release.variant},
                {"medium", nameOf(outline->medium())},
                {"bytes", bytes},
                {"licence", release.licence},
                {"licence_address", release.licenceAddress},
                {"downloaded", isDownloaded(release)}};
    if (!release.licenceNote.empty()) report["licence_note"] = Message{release.licenceNote};
    return report;
}

}  // namespace

int models(Console& console, const std::vector<std::string>& folders) {
    Json report{{"releases", Json::array()}, {"found", Json::array()}, {"cache", hubCacheFolder().string()}};
    std::vector<fs::path> scanned;
    for (const std::string& folder : folders) {
        std::error_code absent;
        if (!fs::is_directory(folder, absent)) throw InputError("models_folder_missing", {{"path", folder}});
        scanned.push_back(fs::absolute(folder).lexically_normal());
    }
    scanned.push_back(hubCacheFolder());
    std::ranges::copy(modelScopeCacheFolders(), std::back_inserter(scanned));

    console.say({"cli.releases"});
    for (const Family& family : allFamilies()) {
        for (const Release& release : family.releases) {
            const Json& entry = report["releases"].emplace_back(releaseReport(family, release));
            console.line("  " +
                         console.text({entry.at("downloaded") == true ? "cli.release_here" : "cli.release", entry}));
        }
    }
    std::set<std::pair<fs::path, std::string>> seen;
    for (const fs::path& folder : scanned) {
        for (const Part& part : scanForParts(folder)) {
            if (seen.emplace(part.path, part.key).second) report["found"].push_back(partReport(part));
        }
    }
    console.say({seen.empty() ? "cli.found_nothing" : "cli.found"});
    for (const Json& part : report.at("found")) printPart(console, part);
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
