#include "drafting/captions/models/vision_language_model.h"

#include <ATen/core/grad_mode.h>
#include <c10/util/accumulate.h>

#include "nn/pass.h"

namespace danlu::drafting::captions {
namespace {

std::string deepName(int layer) {
    return "deep." + std::to_string(layer);
}

/// The decoder, which takes its RoPE table from outside, and the tower's results if there are "slots" for them.
Network decoderWithSlots(const VisionLanguageDesign& design) {
    Network network = llamaWithOutput(design.decoder);
    network[0].run = [table = network[0].weights[0].name](const Weights& weights, const TensorMap& inputs,
                                                          Pass& /*pass*/) -> TensorMap {
        const Tensor hidden = at::embedding(weights[table], inputs.at("ids"));
        if (inputs.contains("slots")) hidden[0].index_copy_(0, inputs.at("slots"), inputs.at("features"));
        return {{"hidden", hidden}};
    };
    for (int layer = 0; layer < design.deepFeatures; ++layer) {
        network[layer + 1].run = [run = network[layer + 1].run, layer](const Weights& weights, const TensorMap& inputs,
                                                                       Pass& pass) {
            TensorMap outputs = run(weights, inputs, pass);
            if (inputs.contains("slots"))
                outputs.at("hidden")[0].index_add_(0, inputs.at("slots"), inputs.at(deepName(layer)));
            return outputs;
        };
    }
    return network;
}

struct PromptLayout {
    /// The places of the features among the ids.
    std::vector<std::int64_t> slots;
    /// Time, row and column of each token, also of those that may yet be written.
    std::vector<double> positions_L3;
};

PromptLayout layOut(const VisualPrompt& prompt, const PromptIds& ids, std::int64_t length, bool hasGrid) {
    const std::int64_t perView = prompt.rows * prompt.columns;
    const std::int64_t features = prompt.views_NCTHW.size(0) * perView;
    PromptLayout layout;
    std::int64_t next = 0;
    for (std::int64_t place = 0; place < length; ++place) {
        // A placeholder in the user's own words is only a token.
        const bool isSlot =
            place < std::ssize(ids.ids) && ids.ids[place] == ids.placeholder && std::ssize(layout.slots) < features;
        const bool isInGrid = isSlot && hasGrid;
        const std::int64_t cell = isInGrid ? std::ssize(layout.slots) % perView : 0;
        for (const std::int64_t step : {std::int64_t{0}, cell / prompt.columns, cell % prompt.columns})
            layout.positions_L3.push_back(static_cast<double>(next + step));
        if (isSlot) layout.slots.push_back(place);
        if (!isInGrid) ++next;
        if (isInGrid && cell == perView - 1) next += std::max(prompt.rows, prompt.columns);
    }
    TORCH_CHECK(std::ssize(layout.slots) == features, "The prompt lacks placeholders");
    return layout;
}

}  // namespace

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
    : m_design(&design), m_decoder(decoderWithSlots(design)), m_placement(placement) {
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
        const Tensor pixels = upload(view.contiguous(), m_placement.device).to(at::kFloat).sub_(127.5).div_(127.5);
        for (const auto& [name, tensor] : run(m_design->tower, {{"pixels", pixels.to(m_placement.type)}}, checkStop))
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
    const std::vector<std::int64_t>& axes = m_design->rotaryAxes;
    const PromptLayout layout = layOut(prompt, ids, length, !axes.empty());
    const Tensor positions =
        at::tensor(layout.positions_L3).view({length, 3}).index_select(1, at::tensor(axes.empty() ? Shape{0} : axes));
    const Tensor ropeTable = upload(llamaRopeTableAt(m_design->decoder, positions), device);

    TensorMap inputs = look(prompt.views_NCTHW, checkStop);
    inputs["slots"] = upload(at::tensor(layout.slots), device);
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
