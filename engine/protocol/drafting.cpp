#include "protocol/drafting.h"

#include "protocol/events.h"

namespace danlu {

Json eventLine(const DraftingEvent& event) {
    const auto lineOf = []<class Event>(const Event& typed) {
        Json line = typed;
        line["event"] = Event::kEventName;
        line["time"] = eventTime();
        return line;
    };
    return std::visit(lineOf, event);
}

std::optional<DraftingEvent> parseDraftingEvent(const Json& line) try {
    const std::string name = line.value("event", "");
    if (name == DraftingProgress::kEventName) return line.get<DraftingProgress>();
    if (name == ItemDrafted::kEventName) return line.get<ItemDrafted>();
    if (name == ItemSkipped::kEventName) return line.get<ItemSkipped>();
    return std::nullopt;
} catch (const Json::exception&) {
    return std::nullopt;
}

void mapFields(Wire& wire, DraftingProgress& event) {
    wire.required("phase", event.phase);
    wire.field("done", event.done);
    wire.field("total", event.total);
    wire.field("seconds_left", event.secondsLeft);
}

void mapFields(Wire& wire, ItemDrafted& event) {
    wire.required("path", event.path);
    wire.field("start_seconds", event.startSeconds);
    wire.field("text", event.text);
    wire.field("confidence", event.confidence);
    wire.field("language", event.language);
    wire.field("parts", event.parts);
}

void mapFields(Wire& wire, ItemSkipped& event) {
    wire.inlined(event.message);
}

void mapFields(Wire& wire, DraftingReport& report) {
    wire.field("model", report.model);
    wire.field("devices", report.devices);
    wire.field("items", report.items);
    wire.required("drafted", report.drafted);
    wire.field("without_speech", report.withoutSpeech);
    wire.field("cut", report.cut);
    wire.field("undone", report.undone);
    wire.field("skipped", report.skipped);
    wire.field("stopped", report.stopped);
}

void mapFields(Wire& wire, DraftingModelInfo& model) {
    wire.required("name", model.name);
    wire.field("title", model.title);
    wire.field("bytes", model.bytes);
    wire.field("licence", model.licence);
    wire.field("licence_address", model.licenceAddress);
    wire.field("downloaded", model.downloaded);
    wire.field("default", model.isDefault);
}

void mapFields(Wire& wire, CaptionNotes& report) {
    wire.field("model", report.model);
    wire.field("notes", report.notes);
}

void mapFields(Wire& wire, DraftingModelListing& listing) {
    wire.field("models", listing.models);
}

}  // namespace danlu
