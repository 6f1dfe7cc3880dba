#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/text_files.h"
#include "job/safekeeping.h"
#include "runner/lora_tools/changes.h"

namespace danlu::lora_tools {

void requireSound(const LoraToolRequest& request) {
    if (!request.strengths.empty() && request.strengths.size() != request.inputs.size()) {
        throw InputError("lora_tool.strengths_differ",
                         {{"strengths", request.strengths.size()}, {"files", request.inputs.size()}});
    }
    if (!std::ranges::all_of(request.strengths, [](double strength) { return std::isfinite(strength); }))
        throw InputError("strength_invalid");
    if (const double error = request.largestError.value_or(0.5); !(error > 0 && error < 1))
        throw InputError("lora_tool.error_invalid");
}

bool namesWeightsFile(const fs::path& output) {
    constexpr auto kEndings = std::to_array<std::string_view>(
        {".safetensors", ".safetensor", ".sft", ".pt", ".pth", ".ckpt", ".bin", ".gguf"});
    return std::ranges::count(kEndings, extensionOf(output)) > 0;
}

void requireFreeFolder(const fs::path& folder) {
    std::error_code unreadable;
    if (nameIsTaken(folder) && !(fs::is_directory(folder, unreadable) && fs::is_empty(folder, unreadable)))
        throw InputError("export.output_taken", {{"path", folder.string()}});
}

void ErrorTally::add(const std::string& layer, double lost, double whole) {
    if (!std::isfinite(lost + whole)) throw InputError("lora_tool.not_finite", {{"name", layer}});
    m_lost += lost;
    m_whole += whole;
    ++m_report.layers;
    const double error = whole > 0 ? std::sqrt(lost / whole) : 0;
    if (error <= m_report.worstError && !m_report.worstLayer.empty()) return;
    m_report.worstError = error;
    m_report.worstLayer = layer;
}

LoraReport ErrorTally::report() const {
    LoraReport report = m_report;
    report.error = m_whole > 0 ? std::sqrt(m_lost / m_whole) : 0;
    return report;
}

}  // namespace danlu::lora_tools
