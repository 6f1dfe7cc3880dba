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

Unit weightedFlowLoss() {
    const auto run = [](const Weights&, const TensorMap& inputs, Pass& pass) -> TensorMap {
        // A share's padding has no importance.
        const Tensor error = inputs.at("prediction") - tokenShare(inputs.at("target"), pass);
        return {{"loss", (error.square().mean(2) * tokenShare(inputs.at("importance"), pass)).sum(1)}};
    };
    return {.name = "loss", .reads = {"prediction", "target", "importance"}, .run = run};
}

Unit wholePrediction() {
    const auto run = [](const Weights&, const TensorMap& inputs, Pass& pass) -> TensorMap {
        return {{"prediction", allTokens(inputs.at("prediction"), inputs.at("rotary").size(1), pass)}};
    };
    return {.name = "result", .reads = {"prediction", "rotary"}, .run = run};
}

}  // namespace danlu
