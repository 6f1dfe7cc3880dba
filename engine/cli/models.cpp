#include <fnmatch.h>
#include <algorithm>
#include "base/error.h"
#include "cli/commands.h"
#include "cli/model_report.h"
#include "models/catalogue.h"
#include "models/discovery/model_scan.h"
#include "weights/hub/blob_download.h"
#include "weights/hub/hub_cache.h"

namespace danlu::cli {
namespace {

/// An estimate, since only the hub can tell to which file an unfinished one belongs.
std::int64_t bytesFetchedOf(const HubFiles& files) {
    const fs::path repository = repositoryFolder(files.repository);
    std::int64_t bytes = 0;
    std::error_code absent;
    const auto count = [&](const fs::directory_entry& file) {
        const std::uintmax_t size = file.file_size(absent);
        if (!absent) bytes += static_cast<std::int64_t>(size);
    };
    for (const fs::directory_entry& blob : fs::directory_iterator(repository / "blobs", absent)) {
        if (blob.path() == partialFileOf(fs::path(blob.path()).replace_extension())) count(blob);
    }
    for (const fs::directory_entry& snapshot : fs::directory_iterator(repository / "snapshots", absent)) {
        for (const fs::directory_entry& file :
             fs::recursive_directory_iterator(snapshot, fs::directory_options::skip_permission_denied, absent)) {
            const fs::path name = file.path().lexically_relative(snapshot);
            const auto matches = [&](const std::string& each) { return ::fnmatch(each.c_str(), name.c_str(), 0) == 0; };
            if (std::ranges::any_of(files.patterns, matches)) count(file);
        }
    }
    return std::min(bytes, files.bytes);
}

ReleaseInfo releaseReport(const Family& family, const Release& release) {
    std::int64_t bytes = 0;
    std::int64_t fetchedBytes = 0;
    for (const HubFiles& files : release.files) {
        bytes += files.bytes;
        fetchedBytes += bytesFetchedOf(files);
    }
    const auto outline = family.outline(release, {});
    ReleaseInfo info{
        .name = release.name,
        .title = release.title,
        .family = family.name,
        .variant = release.variant,
        .medium = outline->medium(),
        .bytes = bytes,
        .fetchedBytes = fetchedBytes,
        .licence = release.licence,
        .licenceAddress = release.licenceAddress,
        .licenceNote = release.licenceNote.empty() ? std::nullopt : std::optional(Message{release.licenceNote}),
        .downloaded = isDownloaded(release),
        .trainableParts = family.trainableParts,
        .preference = release.preference,
        .turboTwin = outline->turboTwin()};
    if (const Message about{"about." + release.name}; about.category() == MessageCategory::Label) info.about = about;
    for (const Edition& edition : release.editions)
        info.editions.push_back({edition.name, edition.files.bytes, bytesFetchedOf(edition.files)});
    if (const std::vector<Expert> experts = outline->experts(); experts.size() > 1) {
        info.variants = {release.variant};
        for (const Expert& expert : experts)
            std::ranges::replace(info.variants.emplace_back(release.variant + "-" + expert.name), '_', '-');
    }
    return info;
}

}  // namespace

int models(Console& console, const std::vector<std::string>& folders) {
    ModelListing report{.cache = hubCacheFolder()};
    std::vector<fs::path> scanned;
    for (const std::string& folder : folders) {
        std::error_code absent;
        if (!fs::is_directory(folder, absent)) throw InputError("models_folder_missing", {{"path", folder}});
        scanned.push_back(fs::absolute(folder).lexically_normal());
    }
    std::ranges::copy(hubCacheFolders(), std::back_inserter(scanned));
    std::ranges::copy(modelScopeCacheFolders(), std::back_inserter(scanned));

    console.say({"cli.releases"});
    for (const Family& family : allFamilies()) {
        for (const Release& release : family.releases) {
            const ReleaseInfo& entry = report.releases.emplace_back(releaseReport(family, release));
            console.line("  " + console.text({entry.downloaded ? "cli.release_here" : "cli.release", entry}));
            if (entry.about) console.line("      " + console.text(*entry.about));
            for (const EditionInfo& edition : entry.editions)
                console.line("      " + console.text({"cli.release_edition", edition}));
        }
    }
    std::set<std::pair<fs::path, std::string>> seen;
    for (const fs::path& folder : scanned) {
        for (const Part& part : scanForParts(folder)) {
            if (seen.emplace(part.path, part.key).second) report.found.push_back(partReport(part));
        }
    }
    console.say({seen.empty() ? "cli.found_nothing" : "cli.found"});
    for (const ComponentReport& part : report.found) printPart(console, part);
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
