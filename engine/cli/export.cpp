#include "cli/commands.h"
#include "runner/exporting.h"

namespace danlu::cli {

int exportCommand(Console& console, const ExportArguments& arguments) {
    const fs::path output = fs::absolute(arguments.output);
    const std::vector<int> steps = exportJob({arguments.folder, arguments.assignments, arguments.step, output});
    const Json report{{"path", output.string()}, {"steps", steps}};
    console.say(Message{"cli.exported", report});
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
