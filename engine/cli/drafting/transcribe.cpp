#include "cli/drafting/drafting_command.h"
#include "drafting/transcripts/spoken_words.h"

namespace danlu::cli {

int transcribe(Console& console, const DraftingArguments& arguments, bool keepsDigits) {
    JobFile job;
    for (const std::string& assignment : arguments.assignments) job.assign(assignment);
    const bool holdsClips =
        !arguments.listsModels && !arguments.path.empty() &&
        openDataset(arguments.path, {.encoding = readSources(job).front().encoding}).medium() == Medium::Video;
    const auto makeMethod = [&]() -> std::unique_ptr<drafting::DraftingMethod> {
        const auto model = drafting::findDraftingModel(DraftKind::Transcript, arguments.model, arguments.devices);
        auto transcription = std::make_unique<drafting::Transcription>(model, arguments.language, keepsDigits);
        if (!holdsClips) return transcription;
        return std::make_unique<drafting::SpokenWords>(std::move(transcription), job);
    };
    return draftingCommand(console, arguments, holdsClips ? DraftKind::Dialogue : DraftKind::Transcript, makeMethod);
}

}  // namespace danlu::cli
