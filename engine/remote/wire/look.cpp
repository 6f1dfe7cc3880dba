#include "remote/wire/look.h"

#include "job/course/first_part.h"
#include "remote/wire/file_bytes.h"

namespace danlu::remote {

const std::vector<std::string>& sideFileNames() {
    static const JobFolder bare("");
    static const std::vector<std::string> names{bare.jobFile(), ".automatic.json", ".pace.json", bare.voices(),
                                                FirstPart::folderIn(bare)};
    return names;
}

std::map<int, CheckpointFolder, std::greater<>> checkpointsIn(const JobFolder& folder) {
    std::map<int, CheckpointFolder, std::greater<>> checkpoints;
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder.checkpoints(), absent)) {
        const std::optional<int> step = JobFolder::stepOfCheckpoint(entry.path());
        if (step && sizeOf(CheckpointFolder(entry.path()).record()) > 0) checkpoints.emplace(*step, entry.path());
    }
    return checkpoints;
}

void mapFields(Wire& wire, SavedCheckpoint& checkpoint) {
    wire.required("step", checkpoint.step);
    wire.required("stamp", checkpoint.stamp);
    wire.field("has_state", checkpoint.hasState);
}

void mapFields(Wire& wire, Look& look) {
    wire.required("exists", look.exists);
    wire.field("root", look.root);
    wire.required("engine", look.engine);
    wire.field("launch", look.launch);
    wire.field("failure", look.failure);
    wire.field("download", look.download);
    wire.field("took_commands", look.tookCommands);
    wire.field("commands_wait", look.commandsWait);
    wire.field("checkpoints", look.checkpoints);
    wire.field("side_files", look.sideFiles);
    wire.field("event_bytes", look.eventBytes);
    wire.required("event_file_bytes", look.eventFileBytes);
    wire.required("log_file_bytes", look.logFileBytes);
}

}  // namespace danlu::remote
