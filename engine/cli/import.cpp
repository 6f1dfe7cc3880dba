#include "importers/import.h"

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/text_files.h"
#include "cli/commands.h"
#include "hardware/machine.h"

namespace danlu::cli {
namespace {

std::vector<Message> remarksOn(const ImportedSetup& setup) {
    std::vector<Message> remarks{Message{"import.read", {{"format", setup.format}}}};
    std::ranges::copy(setup.notes, std::back_inserter(remarks));
    if (!setup.missing.empty()) remarks.push_back(Message{"import.missing", {{"keys", setup.missing}}});
    for (const auto& [names, reason] : setup.omitted) {
        remarks.push_back(Message{"import.omitted", {{"names", names}, {"reason", reason}}});
    }
    return remarks;
}

/// Names and paths come from the setup, and a line break in one must not end the comment.
std::string asComment(std::string text) {
    std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
    return "# " + text + "\n";
}

}  // namespace

int importCommand(Console& console, const ImportArguments& arguments) {
    const auto countGpus = [&] {
        return arguments.gpus > 0 ? arguments.gpus : std::max(1, static_cast<int>(detectMachine().gpus.size()));
    };
    const ImportedSetup setup = importSetup(
        {arguments.file, [](const fs::path& file) { return readText(file, kLargestSetupFile); }, countGpus});
    std::string comments;
    for (const Message& remark : remarksOn(setup)) comments += asComment(console.text(remark));
    const std::string text = comments + "\n" + setup.job.toToml();

    Json report{{"format", setup.format},
                {"job", setup.job.values()},
                {"notes", setup.notes},
                {"missing", setup.missing},
                {"omitted", Json::array()}};
    for (const auto& [names, reason] : setup.omitted)
        report["omitted"].push_back({{"names", names}, {"reason", reason}});
    if (arguments.output.empty()) {
        std::istringstream lines(text);
        for (std::string line; std::getline(lines, line);) console.line(line);
    } else {
        const fs::path output = fs::absolute(arguments.output);
        report["path"] = output.string();
        if (std::error_code ignored; fs::exists(output, ignored)) {
            throw InputError("import_output_exists", {{"path", output.string()}});
        }
        makeFolder(output.parent_path());
        writeFileAtomically(output, text);
        for (const Message& remark : remarksOn(setup)) console.say(remark);
        console.say(Message{"import.written", {{"path", output.string()}}});
    }
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
