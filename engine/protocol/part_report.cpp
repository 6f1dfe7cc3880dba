#include "protocol/part_report.h"

namespace danlu {

void mapFields(Wire& wire, TrainablePart& part) {
    wire.required("name", part.name);
    wire.field("predicts_tokens", part.predictsTokens);
    wire.field("next", part.next);
}

std::optional<TrainablePart> partOfReleasedRun(const std::string& name) {
    if (name == "llm") return TrainablePart{.name = name, .predictsTokens = true, .next = "flow"};
    if (name == "flow") return TrainablePart{.name = name};
    return std::nullopt;
}

}  // namespace danlu
