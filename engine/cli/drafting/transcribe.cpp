#include "cli/drafting/drafting_command.h"
#include "drafting/transcripts/transcription.h"

namespace danlu::cli {

int transcribe(Console& console, const DraftingArguments& arguments, bool keepsDigits) {
    return draftingCommand(console, arguments, DraftKind::Transcript, [&] {
        const auto model = drafting::findDraftingModel(DraftKind::Transcript, arguments.model, arguments.devices);
        return std::make_unique<drafting::Transcription>(model, arguments.language, keepsDigits);
    });
}

}  // namespace danlu::cli
