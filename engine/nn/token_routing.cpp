#include "nn/token_routing.h"

#include <algorithm>

#include "nn/attention/joint_attention.h"
#include "nn/placement.h"
#include "nn/sequence.h"

namespace danlu {
namespace {

std::int64_t stayingOf(std::int64_t tokens, double skipping) {
    return tokens - static_cast<std::int64_t>(static_cast<double>(tokens) * skipping);
}

/// Cuts the tokens from `first` to `end` into even runs, and appends one of each, in order. That leaves no wide gaps,
/// which independent draws would. The runs start at a random token and wrap round, so every token has the same chance.
void appendStaying(Shape& staying, const Random& random, std::int64_t first, std::int64_t end, double skipping) {
    const std::int64_t length = end - first;
    if (length == 0) return;
    const auto below = [](const Random& lot, std::int64_t bound) {
        return static_cast<std::int64_t>(lot.bits() % static_cast<std::uint64_t>(bound));
    };
    const std::int64_t runs = stayingOf(length, skipping);
    const std::int64_t offset = below(random.at("offset").at(first), length);
    for (std::int64_t run = 0; run < runs; ++run) {
        const std::int64_t start = run * length / runs;
        const std::int64_t chosen = start + below(random.at(first + run), (run + 1) * length / runs - start);
        staying.push_back(first + (offset + chosen) % length);
    }
    std::sort(staying.end() - runs, staying.end());
}

/// `tokens`, and then what `x` holds after its first `length`.
Tensor withOthersOf(const Tensor& tokens, const Tensor& x, std::int64_t length) {
    if (x.size(1) == length) return tokens;
    Shape shape = x.sizes().vec();
    shape[0] = tokens.size(0);
    return at::cat({tokens, x.expand(shape).slice(1, length)}, 1);
}

TensorMap enterRoute(double skipping, const TensorMap& inputs, const Pass& pass) {
    if (!inputs.contains(kRoutingKeys)) return {};
    const Tensor& x = inputs.at("x");
    const std::int64_t tokens = inputs.at("rotary").size(1);
    // The first frame has a draw of its own, so that it is equally long in every sample.
    const std::int64_t leading = inputs.contains("first_frame") ? inputs.at("first_frame").size(1) : 0;
    Shape staying;
    for (const std::int64_t key : lengthsIn(inputs.at(kRoutingKeys))) {
        const Random random(static_cast<std::uint64_t>(key));
        appendStaying(staying, random, 0, leading, skipping);
        appendStaying(staying, random, leading, tokens, skipping);
    }

    const Tensor all = upload(at::tensor(staying).view({x.size(0), -1}), x.device());
    // The tokens that stay are dealt out anew, so that the ranks of a split have equal work whatever was drawn.
    const Tensor own = tokenShare(all, pass);
    const std::int64_t share = shareLength(tokens, pass);
    TensorMap outputs{{"x", withOthersOf(tokensAt(allTokens(x.narrow(1, 0, share), tokens, pass), own), x, share)},
                      {"rotary", tokensAt(inputs.at("rotary"), all)},
                      {kStayingTokens, all}};
    if (inputs.contains("turns"))
        outputs["turns"] = withOthersOf(tokenShare(outputs.at("rotary"), pass), inputs.at("turns"), share);
    if (inputs.contains("first_frame"))
        outputs["first_frame"] = inputs.at("first_frame").narrow(1, 0, stayingOf(leading, skipping));
    return outputs;
}

Unit routeStart(const Unit& firstBlock, double skipping) {
    const auto run = [skipping](const Weights& /*weights*/, const TensorMap& inputs, Pass& pass) {
        return enterRoute(skipping, inputs, pass);
    };
    return {.name = "route to " + firstBlock.name,
            .reads = {"x", "rotary"},
            .run = run,
            .expert = firstBlock.expert,
            .mayRead = {kRoutingKeys, "turns", "first_frame"}};
}

}  // namespace

Tensor routingKeys(std::span<const Random> samples) {
    Shape keys;
    keys.reserve(samples.size());
    for (const Random& sample : samples) keys.push_back(static_cast<std::int64_t>(sample.at("routing").bits()));
    return at::tensor(keys);
}

Tensor tokensAt(const Tensor& x, const Tensor& tokens_BK) {
    const Tensor rows =
        x.size(0) == 1 ? tokens_BK : tokens_BK + at::arange(x.size(0), tokens_BK.options()).unsqueeze(1) * x.size(1);
    return x.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, tokens_BK.sizes());
}

int countRoutableBlocks(const Network& network) {
    return static_cast<int>(
        std::ranges::count_if(network, [](const Unit& unit) { return unit.isRoutable && unit.expert <= 0; }));
}

Network withTokenRoute(Network network, const TokenRoute& route) {
    if (route.skipping == 0) return network;
    TORCH_CHECK(route.blocksBefore < countRoutableBlocks(network), "The route spans no block");
    Network routed;
    std::map<int, int> blocksByExpert;
    for (const Unit& unit : network) {
        const int block = unit.isRoutable ? blocksByExpert[unit.expert]++ : -1;
        if (block == route.blocksBefore) routed.push_back(routeStart(unit, route.skipping));
        routed.push_back(unit);
    }
    return routed;
}

}  // namespace danlu
