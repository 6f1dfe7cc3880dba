#include "weights/hub/download.h"

#include <strings.h>

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "cli/commands.h"
#include "drafting/catalogue.h"
#include "models/catalogue.h"
#include "protocol/events.h"
#include "protocol/repository_names.h"

namespace danlu::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// Null for the makers' files.
const Edition* wantedEdition(const DownloadArguments& arguments, const Release* release) {
    if (arguments.edition.empty() || release == nullptr || release->editions.empty()) return nullptr;
    const auto wanted = std::ranges::find(release->editions, arguments.edition, &Edition::name);
    return wanted == release->editions.end() ? &release->editions.front() : &*wanted;
}

/// An edition serves only with all of its files, and others than the model's makers may rename them.
void requireWhole(const Edition& edition, const Download& download) {
    const std::vector<RemoteFile> offered = download.files();
    for (const std::string& file : edition.files.patterns) {
        if (std::ranges::count(offered, file, &RemoteFile::path) == 0)
            throw InputError("download.edition_incomplete", {{"name", edition.files.repository}, {"file", file}});
    }
}

std::vector<HubFiles> wantedFiles(const DownloadArguments& arguments, const Release* release) {
    if (const Edition* edition = wantedEdition(arguments, release)) {
        std::vector<HubFiles> all{edition->files};
        all.insert(all.end(), edition->further.begin(), edition->further.end());
        return all;
    }
    const auto isNamed = [&](const std::string& name) {
        return ::strcasecmp(name.c_str(), arguments.name.c_str()) == 0;
    };
    // Who asks for the "-Diffusers" twin gets that repository.
    const bool isRelease = release != nullptr && (isNamed(release->name) || isNamed(release->files.front().repository));
    return isRelease && arguments.patterns.empty() ? release->files
                                                   : std::vector<HubFiles>{{arguments.name, arguments.patterns}};
}

/// The release with unusual terms of which this repository seems to be a copy. Null if there is none.
const Release* originalOf(const std::string& repository) {
    for (const Family& family : allFamilies()) {
        for (const Release& release : family.releases) {
            if (!release.licenceNote.empty() && isNamedAfter(repository, release.name)) return &release;
        }
    }
    return nullptr;
}

Json reportOf(const Download& download, const std::string& name, const Release* release) {
    Json report{{"name", name},
                {"path", download.folder().string()},
                {"files", Json::array()},
                {"bytes", download.totalBytes()},
                {"missing_bytes", download.missingBytes()},
                {"licence", release != nullptr ? release->licence : download.licence()}};
    for (const RemoteFile& file : download.files())
        report["files"].push_back({{"path", file.path}, {"bytes", file.bytes}});
    if (release != nullptr) report["licence_address"] = release->licenceAddress;
    if (release != nullptr && !release->licenceNote.empty()) report["licence_note"] = Message{release->licenceNote};
    return report;
}

void printIntroduction(Console& console, const Json& report, bool listsFiles) {
    console.say({"cli.download",
                 {{"name", report.at("name")},
                  {"count", report.at("files").size()},
                  {"bytes", report.at("bytes")},
                  {"missing", report.at("missing_bytes")}}});
    for (const Json& file : listsFiles ? report.at("files") : Json::array()) {
        console.line("  " + file.at("path").get<std::string>() + "  " + formatBytes(file.at("bytes")));
    }
    console.say({report.at("licence").get<std::string>().empty() ? "cli.licence_unknown" : "cli.licence", report});
    if (report.contains("licence_address")) console.line(report.at("licence_address"));
    if (report.contains("licence_note")) console.say(report.at("licence_note").get<Message>());
}

/// Shows progress four times a second.
class Meter {
public:
    Meter(Console& console, const Download& download, bool printsEvents)
        : m_console(&console), m_total(download.totalBytes()), m_printsEvents(printsEvents) {}

    void operator()(const Download::Progress& progress) {
        const double seconds = std::chrono::duration<double>(Clock::now() - m_time).count();
        if (progress.doneBytes == m_shown.doneBytes || (progress.doneBytes < m_total && seconds < 0.25)) return;
        const double speed = static_cast<double>(progress.receivedBytes - m_shown.receivedBytes) / seconds;
        m_speed = m_speed == 0 ? speed : std::lerp(m_speed, speed, 0.1);
        m_shown = progress;
        m_time = Clock::now();
        m_console->transfer(m_console->text({"phase.download"}), progress.doneBytes, m_total,
                            formatBytes(std::llround(m_speed)) + "/s");
        if (!m_printsEvents) return;
        m_console->object(TimedEvent{PhaseProgress{"download", progress.doneBytes, m_total, m_speed}, eventTime()});
    }

private:
    Console* m_console;
    std::int64_t m_total;
    bool m_printsEvents;
    Download::Progress m_shown;
    Clock::time_point m_time = Clock::now();
    double m_speed = 0;
};

}  // namespace

int download(Console& console, const DownloadArguments& arguments) {
    // A file size limit should be a failed write.
    std::ignore = std::signal(SIGXFSZ, SIG_IGN);
    const Release* trainable = findRelease(arguments.name);
    const Release* release = trainable != nullptr ? trainable : drafting::findDraftingRelease(arguments.name);
    const Download download(arguments.source == "modelscope" ? Hub::modelScope() : Hub::huggingFace(),
                            wantedFiles(arguments, release));
    if (const Edition* edition = wantedEdition(arguments, release)) requireWhole(*edition, download);
    Json report = reportOf(download, arguments.name, release != nullptr ? release : originalOf(arguments.name));
    printIntroduction(console, report, arguments.dryRun);
    if (!arguments.dryRun) {
        for (const fs::path& old : download.run(Meter(console, download, arguments.events))) {
            const Message note{"download.set_aside", {{"path", old.string()}}};
            console.say(note);
            report["notes"].push_back(note);
        }
        console.say({trainable != nullptr ? "cli.downloaded_release" : "cli.downloaded", report});
    }
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
