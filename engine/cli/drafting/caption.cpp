#include "cli/drafting/caption.h"

#include <iostream>
#include <map>

#include "base/error.h"
#include "base/terminal_text.h"
#include "drafting/captions/caption_method.h"
#include "drafting/catalogue.h"

namespace danlu::cli {
namespace {

namespace captions = drafting::captions;

captions::CaptionStyle captionStyleOf(const CaptionArguments& own, const std::string& language) {
    using enum captions::Goal;
    const std::map<std::string, captions::Goal> goals{
        {"", Any}, {"style", Style}, {"subject", Subject}, {"motion", Motion}};
    captions::CaptionStyle style{goals.at(own.goal), own.trigger, own.instruction};
    if (language == "auto") return style;
    if (language != "en" && language != "zh") throw InputError("captions.language_unknown", {{"language", language}});
    style.language = language == "zh" ? Language::Chinese : Language::English;
    return style;
}

}  // namespace

int caption(Console& console, const DraftingArguments& arguments, const CaptionArguments& own) {
    const Language usual = console.language();
    const captions::CaptionStyle style = captionStyleOf(own, arguments.language);
    const auto prepare = [&] {
        if (own.address)
            return captioningWithServer(captions::CaptionServer::at(*own.address, arguments.model), style, usual);
        const auto model = drafting::findDraftingModel(DraftKind::Caption, arguments.model, arguments.devices);
        return captioningWithModel(model.path, model.name, style, usual);
    };
    if (own.dryRun) {
        const captions::Captioning captioning = prepare();
        const CaptionNotes report{captioning.method->modelName(), captioning.notes};
        for (const Message& note : report.notes) console.say(note);
        if (report.notes.empty()) console.say({"captions.stays_here", {{"model", report.model}}});
        console.object(report);
        return kDone;
    }
    return draftingCommand(console, arguments, DraftKind::Caption, [&] {
        captions::Captioning captioning = prepare();
        for (const Message& note : captioning.notes) {
            // What will be sent is said also where the output is for a program.
            if (console.isJson()) std::cerr << forTerminal(console.text(note)) << '\n';
            console.say(note);
        }
        return std::move(captioning.method);
    });
}

}  // namespace danlu::cli
