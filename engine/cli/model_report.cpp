#include "cli/model_report.h"

#include <c10/util/accumulate.h>

#include "models/catalogue.h"
#include "models/discovery/model_scan.h"
#include "models/discovery/recognition.h"
#include "weights/renamed_weights.h"
#include "weights/stored_weights.h"

namespace danlu::cli {
namespace {

/// That of most of its elements.
std::string storedType(const Part& part) {
    std::map<at::ScalarType, std::int64_t> elements;
    for (const std::string& name : part.files->names()) {
        const TensorHeader header = part.files->header(name);
        elements[header.type] += c10::multiply_integers(header.shape);
    }
    const at::ScalarType type =
        std::ranges::max_element(elements, {}, [](const auto& entry) { return entry.second; })->first;
    if (type == at::kBFloat16) return "bf16";
    return (at::isFloatingType(type) ? "fp" : "int") + std::to_string(8 * at::elementSize(type));
}

std::string titleOf(const Part& part) {
    for (const Family& family : allFamilies()) {
        const auto release = std::ranges::find(family.releases, part.variant, &Release::variant);
        if (family.name == part.family && release != family.releases.end()) return release->title;
    }
    return part.variant + " (" + part.family + ")";
}

}  // namespace

ComponentReport partReport(const Part& part) {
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
            .problem = faultOf(part)};
}

void printPart(Console& console, const ComponentReport& report) {
    console.line("  " + console.text({"cli.part", report}));
}

}  // namespace danlu::cli
