#include "cli/drafting/drafting_command.h"

#include <cmath>

#include "base/error.h"
#include "base/overloaded.h"
#include "base/text_files.h"
#include "cli/signals/stop_signals.h"
#include "dataset/item_name.h"
#include "drafting/catalogue.h"
#include "drafting/masks/masking_run.h"

namespace danlu::cli {
namespace {

void printDraftingModels(Console& console, const DraftingModelListing& listing) {
    for (const DraftingModelInfo& model : listing.models) {
        const Message line{model.downloaded ? "cli.release_here" : "cli.release", model};
        console.say(model.isDefault ? Message{"drafting.default_model", {{"model", line}}} : line);
    }
    console.object(listing);
}

void printDraftingEvent(Console& console, const DraftingEvent& any) {
    constexpr std::size_t kShownCharacters = 100;
    const Overloaded print{
        [&](const DraftingProgress& event) {
            const std::string left =
                event.secondsLeft ? console.text({"drafting.left", {{"time", asClock(std::ceil(*event.secondsLeft))}}})
                                  : "";
            console.progress(console.text({"phase." + event.phase}), event.done, event.total, left);
        },
        [&](const ItemDrafted& event) {
            Json arguments = event;
            if (event.startSeconds) arguments["path"] = event.path.string() + " [" + asClock(*event.startSeconds) + "]";
            arguments["text"] = beginningOf(event.text, kShownCharacters);
            const char* whole = event.text.empty() ? "drafting.item_without_speech" : "drafting.item";
            console.say({event.parts ? "drafting.item_cut" : whole, arguments});
        },
        [&](const ItemSkipped& event) { console.say({"drafting.item_skipped", {{"reason", event.message}}}); }};
    std::visit(print, any);
}

void printDraftingReport(Console& console, const DraftingReport& report, DraftKind kind) {
    const bool addsWords = kind == DraftKind::Dialogue;
    const bool didNothing = report.drafted + report.withoutSpeech == 0 && report.skipped.empty() && !report.stopped;
    if (didNothing && addsWords) return console.say({"dialogue_nothing_to_do"});
    if (didNothing)
        return console.say({report.model.empty() ? "drafting.nothing_to_do" : "drafting.already_done", report});
    if (report.drafted > 0) console.say({"drafting.done", report});
    if (report.withoutSpeech > 0) console.say({addsWords ? "dialogue_none_heard" : "drafting.without_speech", report});
    if (!report.skipped.empty()) console.say({"drafting.skipped", {{"count", report.skipped.size()}}});
    if (report.stopped) console.say({"drafting.stopped"});
}

/// From here on, a signal asks the run to stop.
drafting::DraftingRequest requestOf(Console& console, const DraftingArguments& arguments, DraftKind kind) {
    if (arguments.path.empty()) throw InputError("drafting.path_missing");
    JobFile job;
    for (const std::string& assignment : arguments.assignments) job.assign(assignment);
    const DataSource source = readSources(job).front();
    handleStopSignals();
    return {.kind = kind,
            .dataset = arguments.path,
            // `data.caption` would hide the items that lack a text of their own.
            .reading = {.encoding = source.encoding,
                        .masks = {kind == DraftKind::Mask ? MaskSearch::Kind::Files : MaskSearch::Kind::None,
                                  source.masks.folder}},
            .items = arguments.items,
            .replaces = arguments.replaces,
            .devices = arguments.devices,
            .precision = arguments.precision,
            .listener =
                [&console, printsEvents = arguments.events](const DraftingEvent& event) {
                    printDraftingEvent(console, event);
                    if (printsEvents) console.object(eventLine(event));
                },
            .shouldStop = wasStopSignalled};
}

bool skippedAll(Console& console, const DraftingReport& report) {
    if (report.items == 0 || std::ssize(report.skipped) < report.items) return false;
    console.fail({"drafting.all_skipped", {{"reason", report.skipped.front()}}}, report);
    return true;
}

}  // namespace

int mask(Console& console, const DraftingArguments& arguments, double rate) {
    if (arguments.listsModels) return draftingCommand(console, arguments, DraftKind::Mask, {});
    const auto findModel = [&] { return drafting::findDraftingModel(DraftKind::Mask, arguments.model, "cpu"); };
    const DraftingReport report = drafting::runMasking(requestOf(console, arguments, DraftKind::Mask), findModel, rate);
    if (skippedAll(console, report)) return kBadInput;
    if (report.drafted > 0) console.say({"masking.done", report});
    if (!report.skipped.empty()) console.say({"drafting.skipped", {{"count", report.skipped.size()}}});
    if (report.stopped) console.say({"drafting.stopped"});
    if (report.model.empty() && report.skipped.empty() && !report.stopped) console.say({"masking.nothing_to_do"});
    console.object(report);
    return kDone;
}

int draftingCommand(Console& console, const DraftingArguments& arguments, DraftKind kind,
                    const drafting::MethodFactory& makeMethod) {
    if (arguments.listsModels) {
        printDraftingModels(console, drafting::listDraftingModels(kind, arguments.devices));
        return kDone;
    }
    const drafting::DraftingRequest request = requestOf(console, arguments, kind);
    if (arguments.undoes) {
        const DraftingReport report = drafting::undoDrafts(request);
        console.say({"drafting.undone", report});
        console.object(report);
        return kDone;
    }
    const DraftingReport report = drafting::runDrafting(request, makeMethod);
    if (skippedAll(console, report)) return kBadInput;
    printDraftingReport(console, report, kind);
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
