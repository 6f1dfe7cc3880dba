#include <algorithm>
#include <cmath>

#include "dataset/buckets/cutting.h"
#include "dataset/data_defaults.h"
#include "dataset/item_name.h"
#include "dataset/types/dataset_type.h"

namespace danlu {
namespace {

/// Those of the job's resolutions that the picture has the pixels for, and at least the lowest.
std::vector<int> resolutionsFor(const DatasetItem& item, const DataSource& source) {
    // A tenth more in each side shows no blur.
    constexpr double kMostEnlargement = 1.1;
    const Crop region =
        regionOf(item, source.cropsBars).value_or(Crop{0, 0, item.picture->width, item.picture->height});
    const double side = std::sqrt(static_cast<double>(region.width) * region.height) * kMostEnlargement;
    std::vector<int> sides = source.resolutions;
    std::erase_if(sides, [&](int each) { return each > side && each != source.resolutions.front(); });
    return sides;
}

class StillFitter final : public ItemFitter {
public:
    [[nodiscard]] Json defaultsWithoutModel() const override {
        return {{"data.width", 1024}, {"data.height", 1024}, {"data.resolutions", {"512", "768", "1024"}}};
    }

    [[nodiscard]] Json fitDefaults(Json defaults, const JobFile& job, const Geometry& /*geometry*/,
                                   const Dataset* /*scanned*/) const override {
        return sizedForStills(std::move(defaults), job);
    }

    void fit(DatasetItem& item, const Target& target, const MeasureCaption& measure) const override {
        if (item.picture && !item.picture->isStill())
            return item.leaveOut(Message{"clip_among_stills", {{"path", labelOf(item)}}});
        const ItemFitter& atOneSize = *videoDatasets().fitter;
        const bool hasOwnSize = target.source.fromManifest.size && item.settings.width > 0;
        if (!item.picture || target.source.resolutions.empty() || hasOwnSize)
            return atOneSize.fit(item, target, measure);
        const std::vector<int> sides = resolutionsFor(item, target.source);
        Target square = target;
        std::vector<Window> windows;
        const std::vector<Message> problems = item.problems;
        for (const int side : sides) {
            square.source.width = square.source.height = side;
            // The last round alone measures the caption, and says what is wrong.
            item.problems = problems;
            atOneSize.fit(item, square, side == sides.back() ? measure : MeasureCaption());
            std::ranges::copy(item.usage.windows, std::back_inserter(windows));
        }
        item.usage.windows = std::move(windows);
    }
};

class StillReporter final : public ItemReporter {
public:
    void count(DatasetSummary& summary, const DatasetItem& item) const override { ofClips().count(summary, item); }
    [[nodiscard]] Json keysOf(const DatasetItem& item) const override { return ofClips().keysOf(item); }

    [[nodiscard]] std::optional<SummaryTable> tabulate(const DatasetSummary& summary,
                                                       const DataSource* source) const override {
        if (source == nullptr) return std::nullopt;
        SummaryTable table{Message{"cli.dataset.sizes"}, {8}};
        for (const auto& [bucket, samples] : summary.buckets)
            table.rows.push_back(
                {std::to_string(samples), std::to_string(bucket.width) + "x" + std::to_string(bucket.height)});
        return table;
    }

private:
    static const ItemReporter& ofClips() { return *videoDatasets().reporter; }
};

}  // namespace

const DatasetType& imageDatasets() {
    static const StillFitter fitter;
    static const StillReporter reporter;
    static const DatasetType type{videoDatasets().scanner, &fitter, &reporter};
    return type;
}

}  // namespace danlu
