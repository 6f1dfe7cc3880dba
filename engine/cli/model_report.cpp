#include "cli/model_report.h"

#include <c10/util/accumulate.h>

#include "models/catalogue.h"
#include "models/discovery/model_scan.h"
#include "models/discovery/recognition.h"
#include "weights/gguf/gguf.h"
#include "weights/hub/hub_cache.h"
#include "weights/renamed_weights.h"
#include "weights/stored_weights.h"

namespace danlu::cli {
namespace {

/// That of most of its elements, unless it has GGUF's blocks.
std::string storedType(const Part& part) {
    std::map<at::ScalarType, std::int64_t> elements;
    for (const std::string& name : part.files->names()) {
        const TensorHeader header = part.files->header(name);
        if (gguf::isInBlocks(header.packing)) return "gguf";
        elements[header.type] += c10::multiply_integers(header.shape);
    }
    const at::ScalarType type =
        std::ranges::max_element(elements, {}, [](const auto& entry) { return entry.second; })->first;
    if (type == at::kBFloat16) return "bf16";
    return (at::isFloatingType(type) ? "fp" : "int") + std::to_string(8 * at::elementSize(type));
}

/// Null unless the part lies where a release, or an edition of one, was downloaded to.
const Release* releaseHolding(const Part& part) {
    const std::string repository = repositoryOf(part.path);
    if (const Release* own = findRelease(repository)) return own;
    for (const Release& release : findFamily(part.family)->releases) {
        for (const Edition& edition : release.editions) {
            const auto isPart = [&](const auto& entry) { return entry.second.filename() == part.path.filename(); };
            if (edition.files.repository == repository && std::ranges::any_of(edition.backbones, isPart))
                return &release;
        }
    }
    return nullptr;
}

/// Shapes cannot tell a release from its relatives and finetunes, so a backbone goes by the name that it was given.
std::string titleOf(const Part& part) {
    if (part.key != kTransformer) return part.variant;
    if (const Release* release = releaseHolding(part)) return release->title;
    const fs::path model = modelPathOf(part);
    if (std::error_code absent; !fs::is_directory(model, absent)) return model.stem().string();
    const fs::path repository = repositoryOf(model);
    return (repository.empty() ? model : repository).filename().string();
}

}  // namespace

ComponentReport partReport(const Part& part) {
    const Release* release = releaseHolding(part);
    return {.path = part.path,
            .family = part.family,
            .component = part.key,
            .variant = part.variant,
            .layout = part.layout,
            .type = storedType(part),
            .title = titleOf(part),
            .bytes = part.files->bytes(),
            .parameters = part.parameters,
            .what = describePart(part),
            .model = part.key == kTransformer ? std::optional(modelPathOf(part)) : std::nullopt,
            .release = release != nullptr ? std::optional(release->name) : std::nullopt,
            .problem = faultOf(part)};
}

void printPart(Console& console, const ComponentReport& report) {
    console.line("  " + console.text({"cli.part", report}));
}

}  // namespace danlu::cli
