#include "models/text/llama_causal_lm.h"

#include "base/error.h"

namespace danlu {
namespace {

Workload llamaWorkload(const LlamaConfig& c, std::int64_t length) {
    const std::int64_t layer = c.width * (2 * (c.heads + c.keyHeads) * c.headWidth + 3 * c.feedForwardWidth);
    const auto tokens = static_cast<double>(length);
    // Causal attention does half the work.
    return {2 * tokens * static_cast<double>(c.layers * layer + c.width * c.vocabulary),
            2 * tokens * tokens * static_cast<double>(c.layers * c.heads * c.headWidth)};
}

}  // namespace

CausalLm llamaCausalLm(const LlamaConfig& config, ModelFiles files) {
    return {.files = std::move(files),
            .network = llamaWithOutput(config),
            .vocabulary = config.vocabulary,
            .workload = std::bind_front(llamaWorkload, config),
            .makeCache = std::bind_front(llamaCache, config),
            .repeatedTensors = config.tied ? std::vector<std::string>{"lm_head.weight"} : std::vector<std::string>{}};
}

PartIdentity llamaIdentity(const Json& config, const LlamaArchitecture& architecture) {
    constexpr std::int64_t kWidestMiniature = 256;
    if (config.contains("quantization_config")) throw InputError("text.quantised");
    const LlamaConfig parsed = LlamaConfig::parse(config, architecture);
    return {.variant = architecture.title,
            .config = config,
            .network = llamaWithOutput(parsed),
            .spare = {"lm_head.weight", "*.rotary_emb.inv_freq"},
            .miniature = parsed.width <= kWidestMiniature};
}

}  // namespace danlu
