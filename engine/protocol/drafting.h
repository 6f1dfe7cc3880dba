#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/files.h"
#include "protocol/wire.h"

// What `danlu-cli transcribe`, `danlu-cli caption` and `danlu-cli mask` print.

namespace danlu {

/// Dialogue is what `transcribe` writes for clips: their spoken words, within their captions.
enum class DraftKind : std::uint8_t { Transcript, Caption, Mask, Dialogue };

/// The message "phase.NAME" says what the phase is: scan, survey, load, and then transcribe, caption or mask.
struct DraftingProgress {
    static constexpr const char* kEventName = "progress";
    std::string phase;
    std::int64_t done = 0;
    std::int64_t total = 0;
    /// Of the last phase, once some of it is done.
    std::optional<double> secondsLeft;
};

/// A model has finished an item. Drafts are written in batches, so its file may change a little later.
struct ItemDrafted {
    static constexpr const char* kEventName = "drafted";
    fs::path path;
    /// Of a scene or a part.
    std::optional<double> startSeconds;
    /// Empty if nobody speaks, or if it was cut into `parts`.
    std::string text;
    std::optional<double> confidence;
    std::optional<std::string> language;
    std::optional<int> parts;
};

/// An item got no draft. The message names it.
struct ItemSkipped {
    static constexpr const char* kEventName = "skipped";
    Message message;
};

using DraftingEvent = std::variant<DraftingProgress, ItemDrafted, ItemSkipped>;

/// A line of `--events`.
Json eventLine(const DraftingEvent& event);
/// Nothing for any other line, such as the report.
std::optional<DraftingEvent> parseDraftingEvent(const Json& line);

/// The last line of `--json`.
struct DraftingReport {
    /// Empty if there was nothing to draft.
    std::string model;
    std::vector<std::string> devices;
    /// The items that were looked at, which are all unless some were named.
    int items = 0;
    /// Those that got a text, and those in which nobody speaks. A recording that was cut counts by its parts.
    int drafted = 0;
    int withoutSpeech = 0;
    /// The recordings that were cut into parts.
    int cut = 0;
    /// The drafts that `--undo` took back.
    int undone = 0;
    std::vector<Message> skipped;
    /// It ended on request, and the same command goes on with the rest.
    bool stopped = false;
};

struct DraftingModelInfo {
    std::string name;
    std::string title;
    std::int64_t bytes = 0;
    std::string licence;
    std::string licenceAddress;
    bool downloaded = false;
    /// On the devices that were asked about.
    bool isDefault = false;
};

/// What `--list-models --json` prints.
struct DraftingModelListing {
    std::vector<DraftingModelInfo> models;
};

/// What `caption --dry-run --json` prints.
struct CaptionNotes {
    std::string model;
    /// What the user must be told first, such as what will be sent to an address.
    std::vector<Message> notes;
};

void mapFields(Wire& wire, CaptionNotes& report);
void mapFields(Wire& wire, DraftingProgress& event);
void mapFields(Wire& wire, ItemDrafted& event);
void mapFields(Wire& wire, ItemSkipped& event);
void mapFields(Wire& wire, DraftingReport& report);
void mapFields(Wire& wire, DraftingModelInfo& model);
void mapFields(Wire& wire, DraftingModelListing& listing);

}  // namespace danlu
