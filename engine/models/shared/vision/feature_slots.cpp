#include "models/shared/vision/feature_slots.h"

#include <algorithm>

namespace danlu {

Network withFeatureSlots(Network decoder, int deepFeatures) {
    decoder[0].run = [table = decoder[0].weights[0].name](const Weights& weights, const TensorMap& inputs,
                                                          Pass& /*pass*/) -> TensorMap {
        const Tensor hidden = at::embedding(weights[table], inputs.at("ids"));
        if (inputs.contains("slots")) hidden[0].index_copy_(0, inputs.at("slots"), inputs.at("features"));
        return {{"hidden", hidden}};
    };
    for (int layer = 0; layer < deepFeatures; ++layer) {
        decoder.at(layer + 1).run = [run = decoder.at(layer + 1).run, name = "deep." + std::to_string(layer)](
                                        const Weights& weights, const TensorMap& inputs, Pass& pass) {
            TensorMap outputs = run(weights, inputs, pass);
            if (inputs.contains("slots")) outputs.at("hidden")[0].index_add_(0, inputs.at("slots"), inputs.at(name));
            return outputs;
        };
    }
    return decoder;
}

PromptLayout layOutPrompt(const Shape& ids, const FeatureGrid& grid, std::int64_t length, const LlamaConfig& decoder,
                          const Shape& axes) {
    const std::int64_t perView = grid.rows * grid.columns;
    const std::int64_t features = grid.views * perView;
    Shape slots;
    std::vector<double> positions_L3;
    std::int64_t next = 0;
    for (std::int64_t place = 0; place < length; ++place) {
        // A placeholder in the user's own words is only a token.
        const bool isSlot = place < std::ssize(ids) && ids[place] == grid.placeholder && std::ssize(slots) < features;
        const bool isInGrid = isSlot && !axes.empty();
        const std::int64_t cell = isInGrid ? std::ssize(slots) % perView : 0;
        for (const std::int64_t step : {std::int64_t{0}, cell / grid.columns, cell % grid.columns})
            positions_L3.push_back(static_cast<double>(next + step));
        if (isSlot) slots.push_back(place);
        if (!isInGrid) ++next;
        if (isInGrid && cell == perView - 1) next += std::max(grid.rows, grid.columns);
    }
    TORCH_CHECK(std::ssize(slots) == features, "The prompt lacks placeholders");
    const Tensor positions =
        at::tensor(positions_L3).view({length, 3}).index_select(1, at::tensor(axes.empty() ? Shape{0} : axes));
    return {at::tensor(slots), llamaRopeTableAt(decoder, positions)};
}

}  // namespace danlu
