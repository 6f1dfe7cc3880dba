#include "models/families/minimax/qkv_order.h"

#include <algorithm>

#include "base/files.h"
#include "models/families/minimax/files.h"
#include "weights/hub/hub_cache.h"
#include "weights/renamed_weights.h"
#include "weights/stored_weights.h"

namespace danlu::minimax {
namespace {

constexpr const char* kQkvEnding = ".attn.qkv_proj.weight";

/// The logarithm of the size of each head's first rows, in the stored order. It reads only those of a plain or scaled
/// matrix, and ConvRot's rotation changes no row's size.
Tensor headSizesOf(const TensorSource& weights, const std::string& name, const DitConfig& config) {
    const auto firstRows = [&](const Tensor& matrix) {
        return matrix.view({3 * config.heads, config.headWidth, -1}).slice(1, 0, 4).to(at::kFloat);
    };
    const std::vector<Tensor> stored = weights.ingredients(name);
    const bool isPlain = stored.front().sizes().vec() == weights.header(name).shape;
    Tensor rows = firstRows(isPlain ? stored.front() : weights.tensor(name));
    if (isPlain && stored.size() == 2 && stored[1].numel() > 1) rows = rows * firstRows(stored[1]);
    return rows.to(at::kDouble).square().mean({1, 2}).log();
}

/// The share of the values' variance that their means along `dim` explain.
double shareOfMeans(const Tensor& values, std::int64_t dim) {
    const Tensor centred = values - values.mean();
    return (centred.mean(dim).square().mean() / centred.square().mean()).item<double>();
}

/// The share that a parabola through them explains.
double shareOfTrend(const Tensor& values) {
    const Tensor centred = values - values.mean();
    const Tensor line = at::linspace(-1, 1, values.numel(), values.options());
    double share = 0;
    // These two are orthogonal, so their shares add up.
    for (const Tensor& curve : {line, line.square() - line.square().mean()})
        share += (centred.dot(curve).square() / (curve.dot(curve) * centred.dot(centred))).item<double>();
    return share;
}

/// For each pattern in the heads' sizes. By chance, each block adds about a chi-squared of 2 degrees.
struct OrderEvidence {
    double thirds = 0;
    double threes = 0;
    double trend = 0;

    void add(const Tensor& sizes) {
        // In an interleaved file, three neighbours are of one head and may be alike, so they count as one witness.
        const Tensor byThree = sizes.view({-1, 3}).mean(1);
        const auto witnesses = static_cast<double>(byThree.numel() - 1);
        thirds += witnesses * shareOfMeans(byThree.unsqueeze(1).repeat({1, 3}).view({3, -1}), 1);
        trend += witnesses * shareOfTrend(byThree);
        threes += static_cast<double>(sizes.numel() - 1) * shareOfMeans(sizes.view({-1, 3}), 0);
    }
};

bool areMakersShards(const Part& part) {
    // A file that a job names in their place borrows their config.
    return part.files->files().size() > 1 && part.configFile.parent_path() == part.path.parent_path() &&
           readJsonFile(part.configFile).value("_class_name", Json()) == "MiniMaxH3DiTModel";
}

std::optional<QkvOrder> orderOfOrigin(const Part& transformer) {
    if (areMakersShards(transformer)) return QkvOrder::Interleaved;
    if (repositoryOf(transformer.path) == kComfyRepository) return QkvOrder::Stacked;
    return std::nullopt;
}

}  // namespace

std::optional<QkvOrder> orderOfValues(const TensorSource& weights, const DitConfig& config) {
    // By chance, six blocks pass 100 less than once in 10^15 times.
    constexpr std::int64_t kBlocksRead = 6;
    constexpr double kBeyondChance = 100;
    constexpr double kLead = 10;
    const std::int64_t count = std::min(kBlocksRead, config.blocks);
    OrderEvidence evidence;
    for (std::int64_t i = 0; i < count; ++i)
        evidence.add(headSizesOf(weights, c10::str("blocks.", i * config.blocks / count, kQkvEnding), config));
    // Sizes that are not finite, or all equal, make every comparison false.
    const auto outweighs = [&](double one, double other) { return one > kBeyondChance && one > kLead * other; };
    if (outweighs(evidence.threes, evidence.thirds)) return QkvOrder::Interleaved;
    // Heads that were sorted by size would pass for thirds, but they rise smoothly and not in steps.
    if (outweighs(evidence.thirds, evidence.threes) && evidence.thirds > evidence.trend) return QkvOrder::Stacked;
    return std::nullopt;
}

std::optional<QkvOrder> orderOf(const Part& transformer) {
    if (transformer.layout != "original") return QkvOrder::Stacked;
    const std::optional<QkvOrder> origin = orderOfOrigin(transformer);
    const std::optional<QkvOrder> shown = orderOfValues(*transformer.weights, DitConfig::parse(transformer.config));
    if (origin && shown && origin != shown) return std::nullopt;
    return origin ? origin : shown;
}

Part asInterleaved(Part transformer) {
    transformer.weights =
        transformer.weights->withInterleavedRows(kQkvEnding, 3, DitConfig::parse(transformer.config).heads);
    return transformer;
}

}  // namespace danlu::minimax
