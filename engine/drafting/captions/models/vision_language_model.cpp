#include "drafting/captions/models/vision_language_model.h"

#include <ATen/core/grad_mode.h>
#include <c10/util/accumulate.h>

#include "models/shared/vision/feature_slots.h"
#include "models/shared/vision/patches.h"
#include "nn/pass.h"

namespace danlu::drafting::captions {

std::map<std::string, WeightSpec> VisionLanguageDesign::weights() const {
    std::map<std::string, WeightSpec> specs;
    for (const Network& network : {tower, llamaWithOutput(decoder)}) {
        for (const Unit& unit : network) {
            for (const WeightSpec& spec : unit.weights) specs[spec.name] = spec;
        }
    }
    return specs;
}

DeviceNeeds VisionLanguageDesign::needs() const {
    // The features of the longest clip, the longest instruction and the longest answer.
    constexpr std::int64_t kMostTokens = 5000;
    DeviceNeeds result;
    for (const auto& [name, spec] : weights()) result.parameters += c10::multiply_integers(spec.shape);
    const std::int64_t cache = 2 * decoder.layers * decoder.keyHeads * decoder.headWidth;
    const std::int64_t activations = 4 * decoder.feedForwardWidth + 12 * decoder.width;
    result.workingBytes = kMostTokens * (cache + activations) * std::int64_t{sizeof(float)};
    return result;
}

LlamaConfig decoderWithin(const Json& config, const LlamaArchitecture& architecture, const std::string& trunk) {
    LlamaConfig decoder = LlamaConfig::parse(config.at("text_config"), architecture);
    if (config.contains("tie_word_embeddings")) decoder.tied = config.at("tie_word_embeddings") == true;
    decoder.trunk = trunk;
    return decoder;
}

VisionLanguageModel::VisionLanguageModel(const VisionLanguageDesign& design, const TensorSource* weights,
                                         const Placement& placement)
    : m_design(&design),
      m_decoder(withFeatureSlots(llamaWithOutput(design.decoder), design.deepFeatures)),
      m_placement(placement) {
    for (const auto& [name, spec] : design.weights()) {
        const at::ScalarType type = spec.fullPrecision ? at::kFloat : placement.type;
        m_weights[name] = weights == nullptr ? at::empty(spec.shape, at::dtype(type).device(placement.device))
                                             : weights->tensor(name).to(type).to(placement.device);
    }
}

TensorMap VisionLanguageModel::run(const Network& network, TensorMap activations, const StopCheck& checkStop) const {
    TensorMap outputs;
    for (const Unit& unit : network) {
        checkStop();
        Pass pass;
        outputs = unit.run(Weights(m_weights), activations, pass);
        for (const auto& [name, tensor] : outputs) activations[name] = tensor;
    }
    return outputs;
}

TensorMap VisionLanguageModel::look(const Tensor& views_NCTHW, const StopCheck& checkStop) const {
    std::map<std::string, std::vector<Tensor>> parts;
    for (const Tensor& view : views_NCTHW.unbind()) {
        for (const auto& [name, tensor] : run(m_design->tower, {{"pixels", towerPixels(view, m_placement)}}, checkStop))
            parts[name].push_back(tensor);
    }
    TensorMap seen;
    for (const auto& [name, tensors] : parts) seen[name] = at::cat(tensors);
    return seen;
}

void VisionLanguageModel::generate(const VisualPrompt& prompt, const PromptIds& ids, int mostTokens,
                                   const Choose& choose, const StopCheck& checkStop) const {
    const at::NoGradGuard unrecorded;
    const at::Device device = m_placement.device;
    const std::int64_t length = std::ssize(ids.ids) + mostTokens;
    const FeatureGrid grid{ids.placeholder, prompt.views_NCTHW.size(0), prompt.rows, prompt.columns};
    const PromptLayout layout = layOutPrompt(ids.ids, grid, length, m_design->decoder, m_design->rotaryAxes);
    const Tensor ropeTable = upload(layout.ropeTable, device);

    TensorMap inputs = look(prompt.views_NCTHW, checkStop);
    inputs["slots"] = upload(layout.slots, device);
    const Tensor cache = llamaCache(m_design->decoder, length, m_placement);
    std::vector<std::int64_t> next = ids.ids;
    for (std::int64_t offset = 0; offset + std::ssize(next) < length;) {
        inputs.insert({{"ids", upload(at::tensor(next).unsqueeze(0), device)},
                       {kRopeTable, ropeTable.narrow(1, offset, std::ssize(next))},
                       {"cache", cache},
                       {"offset", at::tensor(offset)}});
        const auto id = choose(run(m_decoder, std::exchange(inputs, {}), checkStop).at("logits").flatten());
        if (!id) return;
        offset += std::ssize(next);
        next = {*id};
    }
}

}  // namespace danlu::drafting::captions
