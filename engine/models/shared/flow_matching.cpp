#include "models/shared/flow_matching.h"

#include "nn/sequence.h"

namespace danlu {

Unit flowLoss() {
    const auto run = [](const Weights&, const TensorMap& inputs, Pass& pass) -> TensorMap {
        const Tensor& target = inputs.at("target");
        const Tensor error = realTokens(inputs.at("prediction") - tokenShare(target, pass), target.size(1), pass);
        return {{"loss", error.square().sum({1, 2}) / target[0].numel()}};
    };
    return {.name = "loss", .reads = {"prediction", "target"}, .run = run};
}

Unit wholePrediction() {
    const auto run = [](const Weights&, const TensorMap& inputs, Pass& pass) -> TensorMap {
        return {{"prediction", allTokens(inputs.at("prediction"), inputs.at("rotary").size(1), pass)}};
    };
    return {.name = "result", .reads = {"prediction", "rotary"}, .run = run};
}

}  // namespace danlu
