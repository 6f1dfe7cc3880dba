#include "models/specimens/text_specimen.h"

#include "models/specimens/random_weights.h"

namespace danlu {

Specimen textSpecimen(const CausalLm& outline, int tokens) {
    constexpr std::int64_t kGeneratedTokens = 3;
    const std::shared_ptr<const Model> model = makeTextModel(outline);
    const auto preview = [makeCache = outline.makeCache](const RunNetwork& run, const Example& example,
                                                         const Placement& placement) {
        const Tensor ids = upload(example.media.at("ids").unsqueeze(0), placement.device);
        const Tensor cache = makeCache(ids.size(1), placement);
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

}  // namespace danlu
