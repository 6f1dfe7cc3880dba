#include "models/families/causal_lm/specimens.h"

#include "models/specimens/random_weights.h"
#include "models/text/causal_lm.h"

namespace danlu::language {
namespace {

constexpr std::int64_t kGeneratedTokens = 3;

Specimen writerSpecimen(const Json& settings, int tokens) {
    const LlamaConfig config = LlamaConfig::parse(settings);
    const std::shared_ptr<const Model> model = openWriter(config, {});
    const auto preview = [config](const RunNetwork& run, const Example& example, const Placement& placement) {
        const Tensor ids = upload(example.media.at("ids").unsqueeze(0), placement.device);
        const Tensor cache = llamaCache(config, ids.size(1), placement);
        std::vector<Tensor> logits;
        for (std::int64_t offset = 0, end = ids.size(1) - kGeneratedTokens; end <= ids.size(1); offset = end++) {
            const TensorMap inputs{
                {"ids", ids.slice(1, offset, end)}, {"cache", cache}, {"offset", at::tensor(offset)}};
            logits.push_back(run(inputs).at("logits"));
        }
        return at::cat(logits);
    };
    return {withRandomWeights(model->trainable().network, Random(0)),
            model->loss(),
            model->result(),
            model->placeholder({tokens, 1, 1}, {}),
            std::bind_front(&Model::trainingInputs, model),
            preview};
}

}  // namespace

Specimens specimens(const SpecimenScale& scale) {
    Specimens all;
    // SmolLM2 and the smallest Qwen2.5 have heads of 64, and the larger models of 128.
    for (const auto& [type, headWidth] : {std::pair("llama", 64), std::pair("qwen2", 128)}) {
        const Json config{{"model_type", type},           {"vocab_size", 1001},
                          {"hidden_size", 4 * headWidth}, {"num_hidden_layers", 2},
                          {"num_attention_heads", 4},     {"num_key_value_heads", 2},
                          {"intermediate_size", 512},     {"tie_word_embeddings", headWidth == 64}};
        all.trained.emplace_back(type,
                                 [config, tokens = specimenTokens(scale)] { return writerSpecimen(config, tokens); });
    }
    return all;
}

}  // namespace danlu::language
