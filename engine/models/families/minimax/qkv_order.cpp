#include "models/families/minimax/qkv_order.h"

#include <algorithm>
#include <cmath>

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

/// How much the three means along `dim` explain. Where they mean nothing, it is about chi-squared with 2 degrees.
double evidenceOf(const Tensor& sizes, std::int64_t dim) {
    const Tensor centred = sizes - sizes.mean();
    const double share = (centred.mean(dim).square().mean() / centred.square().mean()).item<double>();
    return std::isfinite(share) ? share * static_cast<double>(sizes.numel() - 1) : 0;
}

bool areMakersShards(const Part& part) {
    // A file that a job names in their place borrows their config.
    return part.files->files().size() > 1 && part.configFile.parent_path() == part.path.parent_path() &&
           readJsonFile(part.configFile).value("_class_name", Json()) == "MiniMaxH3DiTModel";
}

}  // namespace

std::optional<QkvOrder> orderOfValues(const TensorSource& weights, const DitConfig& config) {
    // By chance, six blocks pass 100 less than once in 10^15 times.
    constexpr std::int64_t kBlocksRead = 6;
    constexpr double kBeyondChance = 100;
    constexpr double kLead = 10;
    const std::int64_t count = std::min(kBlocksRead, config.blocks);
    double stacked = 0;
    double interleaved = 0;
    for (std::int64_t i = 0; i < count; ++i) {
        const Tensor sizes = headSizesOf(weights, c10::str("blocks.", i * config.blocks / count, kQkvEnding), config);
        stacked += evidenceOf(sizes.view({3, -1}), 1);
        interleaved += evidenceOf(sizes.view({-1, 3}), 0);
    }
    if (std::max(stacked, interleaved) < std::max(kBeyondChance, kLead * std::min(stacked, interleaved)))
        return std::nullopt;
    return stacked > interleaved ? QkvOrder::Stacked : QkvOrder::Interleaved;
}

std::optional<QkvOrder> orderOf(const Part& transformer) {
    if (transformer.layout != "original") return QkvOrder::Stacked;
    if (const auto shown = orderOfValues(*transformer.weights, DitConfig::parse(transformer.config))) return shown;
    if (areMakersShards(transformer)) return QkvOrder::Interleaved;
    if (repositoryOf(transformer.path) == kComfyRepository) return QkvOrder::Stacked;
    return std::nullopt;
}

Part asInterleaved(Part transformer) {
    transformer.weights =
        transformer.weights->withInterleavedRows(kQkvEnding, 3, DitConfig::parse(transformer.config).heads);
    return transformer;
}

}  // namespace danlu::minimax
