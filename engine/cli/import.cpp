#include "importers/import.h"

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/text_files.h"
#include "cli/commands.h"
#include "hardware/machine.h"
#include "protocol/command_reports.h"

namespace danlu::cli {
namespace {

ImportReport importReportOf(const ImportedSetup& setup) {
    ImportReport report{setup.format, setup.job.values(), setup.notes, setup.missing};
    for (const auto& [names, reason] : setup.omitted) report.omitted.push_back({names, reason});
    return report;
}

std::vector<Message> remarksOn(const ImportReport& report) {
    std::vector<Message> remarks{Message{"import.read", {{"format", report.format}}}};
    std::ranges::copy(report.notes, std::back_inserter(remarks));
    if (!report.missing.empty()) remarks.push_back(Message{"import.missing", {{"keys", report.missing}}});
    for (const OmittedOptions& omitted : report.omitted) remarks.push_back(omitted.asNote());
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
    ImportReport report = importReportOf(setup);
    std::string comments;
    for (const Message& remark : remarksOn(report)) comments += asComment(console.text(remark));
    const std::string text = comments + "\n" + setup.job.toToml();

    if (arguments.output.empty()) {
        std::istringstream lines(text);
        for (std::string line; std::getline(lines, line);) console.line(line);
    } else {
        const fs::path output = fs::absolute(arguments.output);
        report.path = output;
        if (std::error_code ignored; fs::exists(output, ignored)) {
            throw InputError("import_output_exists", {{"path", output.string()}});
        }
        makeFolder(output.parent_path());
        writeFileAtomically(output, text);
        for (const Message& remark : remarksOn(report)) console.say(remark);
        console.say(Message{"import.written", {{"path", output.string()}}});
    }
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
