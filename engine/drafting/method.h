#pragma once

#include <functional>
#include <memory>
#include <span>

#include "dataset/dataset.h"
#include "nn/placement.h"

// What a way of drafting hands to the runner in drafting_run.h. The runner picks the items, asks for their pieces,
// spreads those over the devices, and writes each item's draft when its last piece is done.

namespace danlu::drafting {

/// What a model looks at or listens to at once: an item, or a stretch of a long recording.
struct Piece {
    const DatasetItem* item = nullptr;
    /// Within the item's file.
    TimeRange range;
};

/// A run of text, with its place in the file if it was heard. A caption is one span, and a transcript has one for each
/// token.
struct Span {
    std::string text;
    double fromSeconds = 0;
    double toSeconds = 0;
    /// From 0 to 1, if the model tells.
    std::optional<double> confidence;
};

/// What a model made of a piece. It has no spans if there was nothing to write.
struct PieceText {
    std::vector<Span> spans;
    /// The code of the language that was heard.
    std::string language;
};

/// What is to be written for an item.
struct ItemDraft {
    /// Its text, as one span; or with `cuts`, the parts into which it is cut. No text means that nobody speaks,
    /// except in a part without a confidence: the model passed over that one, and is given it again on its own.
    std::vector<Span> spans;
    bool cuts = false;
    /// The parts hold the words of the item's own transcript.
    bool keepsWords = false;
    std::string language;
};

/// Where one copy of a model runs.
struct DraftingDevice {
    Placement placement;
    /// Its free memory, before the model is loaded.
    std::int64_t budgetBytes = 0;
};

/// Throws once the user has asked to stop. A model calls it often, such as for every token, and lets that pass.
using StopCheck = std::function<void()>;

/// A model that is loaded on one device. One thread makes, uses and destroys it.
class Drafter {
public:
    Drafter() = default;
    virtual ~Drafter() = default;
    Drafter(const Drafter&) = delete;
    Drafter& operator=(const Drafter&) = delete;

    /// The most pieces that are worth doing at once. The runner takes fewer after running out of memory.
    [[nodiscard]] virtual int batchSize() const { return 1; }

    /// One result for each piece. An Error of the category Dataset or File is an item's fault: the runner then tries
    /// the pieces one by one, lists the item and goes on. Any other exception ends the run.
    virtual std::vector<PieceText> draft(std::span<const Piece> pieces, const StopCheck& checkStop) = 0;
};

/// What a method asks of the devices.
struct DeviceNeeds {
    /// A device must have room for so many weights, and `workingBytes` beside them.
    std::int64_t parameters = 0;
    std::int64_t workingBytes = 0;
    /// Under the precision "auto", it takes fp16 also on cards that have bf16.
    bool prefersFp16 = false;
    /// If above 0, the model runs elsewhere. So many drafters then run on the CPU, and no GPU is touched.
    int connections = 0;
};

/// A model with its options. Its functions are called from several threads at once.
class DraftingMethod {
public:
    DraftingMethod() = default;
    virtual ~DraftingMethod() = default;
    DraftingMethod(const DraftingMethod&) = delete;
    DraftingMethod& operator=(const DraftingMethod&) = delete;

    /// The model's name, which is stored with each draft.
    [[nodiscard]] virtual std::string modelName() const = 0;
    /// All options that change the text. A stopped run is continued only by one with the same. Only their checksum
    /// is stored.
    [[nodiscard]] virtual Json options() const = 0;
    [[nodiscard]] virtual DeviceNeeds needs() const = 0;
    /// The dataset outlives the drafter.
    [[nodiscard]] virtual std::unique_ptr<Drafter> load(const DraftingDevice& device, const Dataset& dataset) const = 0;

    /// By default, the whole item. An Error is an item's fault as in Drafter::draft, here and in `assemble`.
    [[nodiscard]] virtual std::vector<TimeRange> piecesOf(const DatasetItem& item) const;
    /// Takes the pieces' results in order. By default, the only piece's text is the draft.
    [[nodiscard]] virtual ItemDraft assemble(const DatasetItem& item, std::span<const PieceText> texts,
                                             bool replaces) const;
};

}  // namespace danlu::drafting
