#include "cli/commands.h"
#include "protocol/command_reports.h"
#include "runner/exporting.h"

namespace danlu::cli {

int exportCommand(Console& console, const ExportArguments& arguments) {
    const fs::path output = fs::absolute(arguments.output);
    const std::vector<int> steps = exportJob({arguments.folder, arguments.assignments, arguments.step, output});
    const ExportReport report{output, steps};
    console.say(Message{"cli.exported", report});
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
