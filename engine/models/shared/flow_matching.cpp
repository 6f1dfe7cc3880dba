#include "models/shared/flow_matching.h"

#include "models/api/loss_inputs.h"
#include "nn/sequence.h"
#include "nn/token_routing.h"

namespace danlu {
namespace {

/// Of this rank's share of the tokens, with its padding.
Tensor squaredFlowErrors(const TensorMap& inputs, const Pass& pass) {
    const auto share = [&](const Tensor& whole) { return tokenShare(whole, pass); };
    const auto against = [&](const Tensor& wanted) { return (inputs.at("prediction") - wanted).square(); };
    return weighErrors(
        inputs, [&] { return against(share(inputs.at("target"))); },
        [&] { return against(inputs.at(kBasePrediction)); }, share);
}

}  // namespace

Unit flowLoss() {
    const auto run = [](const Weights&, const TensorMap& given, Pass& pass) -> TensorMap {
        const TensorMap inputs = atStayingTokens(given);
        const Tensor& target = inputs.at("target");
        const Tensor squares = realTokens(squaredFlowErrors(inputs, pass), target.size(1), pass);
        return {{"loss", squares.sum({1, 2}) / target[0].numel()}};
    };
    return {.name = "loss",
            .reads = {"prediction", "target"},
            .run = run,
            .mayRead = {kBasePrediction, kLossWeights, kBaseWeights, kStayingTokens}};
}

Unit weightedFlowLoss() {
    const auto run = [](const Weights&, const TensorMap& given, Pass& pass) -> TensorMap {
        const TensorMap inputs = atStayingTokens(given);
        // A share's padding has no importance.
        return {{"loss", (squaredFlowErrors(inputs, pass).mean(2) * tokenShare(inputs.at("importance"), pass)).sum(1)}};
    };
    return {.name = "loss",
            .reads = {"prediction", "target", "importance"},
            .run = run,
            .mayRead = {kBasePrediction, kLossWeights, kBaseWeights, kStayingTokens}};
}

Unit wholePrediction() {
    const auto run = [](const Weights&, const TensorMap& inputs, Pass& pass) -> TensorMap {
        return {{"prediction", allTokens(inputs.at("prediction"), inputs.at("rotary").size(1), pass)}};
    };
    return {.name = "result", .reads = {"prediction", "rotary"}, .run = run};
}

}  // namespace danlu
