#include <csignal>
#include <regex>

#include "base/error.h"
#include "base/text_files.h"
#include "cli/commands.h"
#include "cli/signals/stop_signals.h"
#include "job/safekeeping.h"
#include "runner/packing/file_tree.h"
#include "runner/packing/portable.h"
#include "runner/packing/tar.h"

namespace danlu::cli {
namespace {

/// The numbers of this machine's cards mean nothing on another.
std::optional<Message> forgetCards(JobFile& job, const std::vector<std::string>& assignments) {
    const std::string key = "parallel.devices";
    const std::string devices = job.values().value(key, "");
    const bool isAsked =
        std::ranges::any_of(assignments, [&](const std::string& each) { return each.starts_with(key); });
    if (isAsked || devices.empty() || devices == "auto" || devices.starts_with("cpu")) return std::nullopt;
    job.erase(key);
    return Message{"pack_devices_forgotten", {{"devices", devices}}};
}

int printList(Console& console, const PortableJob& copy) {
    for (const std::vector<PortableFile>* files : {&copy.inputs, &copy.progress}) {
        for (const PortableFile& file : *files) console.line(file.name.string() + "  " + formatBytes(file.bytes));
    }
    for (const Message& note : copy.notes) console.say(note);
    console.object(copy);
    return kDone;
}

void sayHowToGoOn(Console& console, const PackReport& report, const fs::path& folder) {
    console.say({report.step > 0 ? "cli.packed_at_step" : "cli.packed", report});
    const auto quoted = [](const std::string& word) {
        static const std::regex kPlain("[-+./_a-zA-Z0-9]+");
        return std::regex_match(word, kPlain) ? word : "'" + std::regex_replace(word, std::regex("'"), R"('\'')") + "'";
    };
    console.line("  tar -xf " + quoted(report.path.filename().string()));
    for (const NeededDownload& download : report.downloads) {
        std::string line = "  danlu-cli download " + quoted(download.name);
        if (!download.edition.empty()) line += " --edition " + download.edition;
        for (const std::string& pattern : download.patterns) line += " --include " + quoted(pattern);
        console.line(line);
    }
    console.line("  danlu-cli train " + quoted((folder / "job.toml").string()));
}

}  // namespace

int pack(Console& console, const PackArguments& arguments) {
    JobFile job = arguments.job.read();
    const PackingOptions options{.carriesModel = !arguments.leavesModel, .edition = arguments.edition};
    if (arguments.lists) return printList(console, makePortable(job, options));
    const fs::path archive = arguments.output.empty() ? fs::path() : fs::absolute(arguments.output).lexically_normal();
    if (extensionOf(archive) != ".tar") throw InputError("pack_output_not_tar");
    if (nameIsTaken(archive)) throw InputError("pack_output_exists", {{"path", archive.string()}});

    const std::optional<Message> forgotten = forgetCards(job, arguments.job.assignments);
    const PortableJob copy = makePortable(job, options);
    std::vector<PortableFile> files{madeFile("job.toml", copy.jobFile)};
    files.insert(files.end(), copy.progress.begin(), copy.progress.end());
    files.insert(files.end(), copy.inputs.begin(), copy.inputs.end());
    PackReport report{.path = archive,
                      .files = std::ssize(files),
                      .step = copy.step,
                      .downloads = copy.downloads,
                      .notes = copy.notes};
    for (const PortableFile& file : files) report.bytes += file.bytes;
    if (forgotten) report.notes.push_back(*forgotten);

    // A file size limit should be a failed write.
    std::ignore = std::signal(SIGXFSZ, SIG_IGN);
    handleStopSignals();
    makeFolder(archive.parent_path());
    const std::string label = console.text({"phase.pack"});
    const fs::path folder = archive.stem().native().starts_with('.') ? "job" : archive.stem();
    writeTar(archive, folder, files, [&](std::int64_t done) {
        if (wasStopSignalled()) throw Error("pack_stopped");
        console.transfer(label, done, report.bytes, {});
    });
    for (const Message& note : report.notes) console.say(note);
    sayHowToGoOn(console, report, folder);
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
