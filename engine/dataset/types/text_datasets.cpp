#include <array>

#include "dataset/item_name.h"
#include "dataset/manifest/conventions.h"
#include "dataset/marks.h"
#include "dataset/types/dataset_type.h"

namespace danlu {
namespace {

class TextScanner final : public ItemScanner {
public:
    void finishListing(Dataset& dataset, const Reading& /*reading*/) const override {
        for (DatasetItem& row : dataset.items) checkCells(row);
    }

    /// The listing has read all of a text already.
    std::optional<Examination> examine(const DatasetItem& /*item*/, FileMemo& /*memo*/,
                                       RangeDecoder& /*decoder*/) const override {
        return std::nullopt;
    }

    /// A text may be given twice for weight, so it still trains.
    void flagCopy(DatasetItem& item, const Copy& copy) const override {
        item.problems.push_back(Message{"text_repeated", copy.names});
    }
};

/// A text has no windows here, since only the model's tokenizer can cut it.
class TextFitter final : public ItemFitter {
public:
    void fit(DatasetItem& /*item*/, const Target& /*target*/, const MeasureCaption& /*measure*/) const override {}
};

class TextReporter final : public ItemReporter {
public:
    void count(DatasetSummary& summary, const DatasetItem& item) const override {
        if (!item.usable || !item.text) return;
        ++(item.text->isDocument() ? summary.documents : summary.conversations);
        summary.characters += item.text->characters();
    }

    [[nodiscard]] Json keysOf(const DatasetItem& item) const override {
        constexpr std::array kRoles{"system", "user", "assistant", "document"};
        Json roles = Json::array();
        if (item.text) {
            for (const Turn& turn : item.text->turns) roles.push_back(kRoles.at(static_cast<std::size_t>(turn.role)));
        }
        return {{"mark_key", markKey(item.path, partOf(item))},
                {"row", item.captionPlace.row < 0 ? Json() : Json(item.captionPlace.row + 1)},
                {"characters", item.text ? item.text->characters() : 0},
                {"roles", roles}};
    }

    [[nodiscard]] Json totalsOf(const DatasetSummary& summary) const override {
        return {{"conversations", summary.conversations},
                {"documents", summary.documents},
                {"characters", summary.characters}};
    }

    [[nodiscard]] std::optional<SummaryTable> tabulate(const DatasetSummary& summary,
                                                       const DataSource* /*source*/) const override {
        return SummaryTable{Message{"cli.dataset.texts", totalsOf(summary)}};
    }
};

}  // namespace

const DatasetType& textDatasets() {
    static const TextScanner scanner;
    static const TextFitter fitter;
    static const TextReporter reporter;
    static const DatasetType type{&scanner, &fitter, &reporter};
    return type;
}

}  // namespace danlu
