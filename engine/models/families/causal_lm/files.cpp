#include "models/families/causal_lm/files.h"

#include "base/error.h"
#include "models/families/causal_lm/specimens.h"
#include "models/text/llama_causal_lm.h"

namespace danlu::language {
namespace {

constexpr std::array kArchitectures{kLlama, kQwen2, kQwen3};

const LlamaArchitecture& architectureOf(const Json& config) {
    const Json type = config.value("model_type", Json());
    for (const LlamaArchitecture& architecture : kArchitectures) {
        if (type == architecture.modelType) return architecture;
    }
    throw InputError("text.architecture_unsupported", {{"name", type}});
}

std::optional<PartIdentity> identifyCausalLm(const StoredShapes& shapes, const Json& config) {
    if (!shapes.has("model.embed_tokens.weight") || !namesCausalModel(config)) return std::nullopt;
    return llamaIdentity(config, architectureOf(config));
}

/// The length and a LoRA's rate are those of LLaMA-Factory's example. A preview has room for some reasoning.
Json qwen3Defaults(bool fullFinetune) {
    Json defaults = causalLmDefaults(fullFinetune);
    defaults.update(
        {{"data.max_tokens", 2048}, {"train.learning_rate", fullFinetune ? 1e-5 : 1e-4}, {"preview.max_tokens", 512}});
    return defaults;
}

std::unique_ptr<Model> openCausalLm(const Json& config, const ModelFiles& files) {
    CausalLm model = llamaCausalLm(LlamaConfig::parse(config, architectureOf(config)), files);
    if (config.at("model_type") == kQwen3.modelType) model.defaults = qwen3Defaults;
    return makeTextModel(std::move(model));
}

struct Released {
    const char* name;
    const char* type;
    std::int64_t bytes;
    std::array<int, 6> sizes;
    int preference = 0;
};

/// Vocabulary, width, layers, heads, key heads and the feed-forward's width, from each one's config.json. ModelScope
/// has Qwen's under the same names.
constexpr std::array kReleased{
    Released{"HuggingFaceTB/SmolLM2-135M-Instruct", "llama", 272'000'000, {49152, 576, 30, 9, 3, 1536}, 1},
    Released{"Qwen/Qwen2.5-0.5B-Instruct", "qwen2", 1'000'000'000, {151936, 896, 24, 14, 2, 4864}},
    Released{"Qwen/Qwen2.5-1.5B-Instruct", "qwen2", 3'100'000'000, {151936, 1536, 28, 12, 2, 8960}},
    Released{"Qwen/Qwen2.5-7B-Instruct", "qwen2", 15'250'000'000, {152064, 3584, 28, 28, 4, 18944}},
    Released{"Qwen/Qwen3-0.6B", "qwen3", 1'520'000'000, {151936, 1024, 28, 16, 8, 3072}, 2},
    Released{"Qwen/Qwen3-1.7B", "qwen3", 4'080'000'000, {151936, 2048, 28, 16, 8, 6144}, 3},
    Released{"Qwen/Qwen3-4B", "qwen3", 8'060'000'000, {151936, 2560, 36, 32, 8, 9728}},
    Released{"Qwen/Qwen3-4B-Instruct-2507", "qwen3", 8'060'000'000, {151936, 2560, 36, 32, 8, 9728}, 4},
    Released{"Qwen/Qwen3-8B", "qwen3", 16'400'000'000, {151936, 4096, 36, 32, 8, 12288}, 5},
    Released{"Qwen/Qwen3-14B", "qwen3", 29'550'000'000, {151936, 5120, 40, 40, 8, 17408}}};

std::unique_ptr<Model> outlineOf(const Release& release, const ModelSource& /*source*/) {
    const Released& released = *std::ranges::find(kReleased, release.name, &Released::name);
    const auto [vocabulary, width, layers, heads, keyHeads, feedForwardWidth] = released.sizes;
    constexpr int kWidestTied = 2560;
    const Json config{{"model_type", released.type},
                      {"vocab_size", vocabulary},
                      {"hidden_size", width},
                      {"num_hidden_layers", layers},
                      {"num_attention_heads", heads},
                      {"num_key_value_heads", keyHeads},
                      {"intermediate_size", feedForwardWidth},
                      {"tie_word_embeddings", width <= kWidestTied}};
    return openCausalLm(config, {});
}

std::vector<Release> allReleases() {
    std::vector<Release> releases;
    for (const Released& each : kReleased) {
        const std::string name = each.name;
        releases.push_back(
            {.name = name,
             .variant = name.substr(name.find('/') + 1),
             .title = name.substr(name.find('/') + 1),
             .files = {{name,
                        {"config.json", "generation_config.json", "tokenizer*.json", "model*.safetensors*"},
                        each.bytes}},
             .licence = "Apache-2.0",
             .licenceAddress = "https://huggingface.co/" + name,
             .preference = each.preference});
    }
    return releases;
}

}  // namespace

Family family() {
    const auto variants = [](const ModelFiles& files) -> std::vector<Variant> {
        return {{files.parts.at(kTransformer).variant, {{kTokenizer}}}};
    };
    const auto open = [](const ModelFiles& files) { return openCausalLm(files.config(kTransformer), files); };
    return {.name = "text",
            .parts = {{.key = kTransformer,
                       .role = PartRole::Backbone,
                       .layouts = {Renaming("transformers")},
                       .identify = identifyCausalLm,
                       .tokenizer = kTokenizer,
                       // One that lies in a subfolder is some other model's text encoder.
                       .maySitInSubfolder = false}},
            .releases = allReleases(),
            .variants = variants,
            .open = open,
            .outline = outlineOf,
            .specimens = specimens};
}

}  // namespace danlu::language
