#include "protocol/lora_report.h"

#include <cmath>

namespace danlu {

std::vector<Message> LoraReport::summary() const {
    const auto percent = [](double share) { return std::round(share * 1e4) / 100; };
    std::vector<Message> sentences{
        {rank ? "lora_tool.wrote_lora" : "lora_tool.wrote_model",
         {{"paths", paths}, {"layers", layers}, {"rank", rank.value_or(0)}}},
        {"lora_tool.error", {{"error", percent(error)}, {"worst", percent(worstError)}, {"layer", worstLayer}}}};
    if (outside) sentences.push_back({"lora_tool.outside", {{"share", percent(*outside)}}});
    return sentences;
}

void mapFields(Wire& wire, LoraReport& report) {
    wire.required("paths", report.paths);
    wire.field("layers", report.layers);
    wire.field("rank", report.rank);
    wire.field("error_share", report.error);
    wire.field("worst_layer", report.worstLayer);
    wire.field("worst_error_share", report.worstError);
    wire.field("outside_share", report.outside);
    wire.field("warnings", report.warnings);
}

}  // namespace danlu
