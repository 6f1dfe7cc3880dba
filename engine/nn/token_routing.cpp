#include "nn/token_routing.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "nn/attention/joint_attention.h"
#include "nn/placement.h"
#include "nn/sequence.h"

namespace danlu {
namespace {

/// Leads the names under which the activations of all tokens wait for the route's end.
constexpr const char* kUnrouted = "unrouted.";
/// [B, tokens]: where each token is among those that stay, or -1.
constexpr const char* kRoutePlaces = "route_places";
constexpr std::array kRoutedActivations{"x", "rotary", "turns", "first_frame"};

std::string unrouted(const char* name) {
    return std::string(kUnrouted) + name;
}

std::int64_t stayingOf(std::int64_t tokens, double skipping) {
    return tokens - static_cast<std::int64_t>(static_cast<double>(tokens) * skipping);
}

/// Appends, in order, those tokens from `first` to `end` that draw the lowest numbers.
void appendStaying(Shape& staying, const Random& random, std::int64_t first, std::int64_t end, double skipping) {
    std::vector<std::pair<std::uint64_t, std::int64_t>> lots;
    lots.reserve(end - first);
    for (std::int64_t token = first; token < end; ++token) lots.emplace_back(random.at(token).bits(), token);
    const auto cut = lots.begin() + stayingOf(end - first, skipping);
    std::nth_element(lots.begin(), cut, lots.end());
    const std::ptrdiff_t start = std::ssize(staying);
    std::transform(lots.begin(), cut, std::back_inserter(staying), [](const auto& lot) { return lot.second; });
    std::sort(staying.begin() + start, staying.end());
}

/// Each sample's own tokens of `x`, which may have one row for all samples. Backward keeps only the indices.
Tensor tokensAt(const Tensor& x, const Tensor& tokens_BK) {
    const Tensor rows =
        x.size(0) == 1 ? tokens_BK : tokens_BK + at::arange(x.size(0), tokens_BK.options()).unsqueeze(1) * x.size(1);
    return x.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, tokens_BK.sizes());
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
    const std::int64_t count = stayingOf(leading, skipping) + stayingOf(tokens - leading, skipping);
    Shape staying;
    for (const std::int64_t key : lengthsIn(inputs.at(kRoutingKeys))) {
        const Random random(static_cast<std::uint64_t>(key));
        appendStaying(staying, random, 0, leading, skipping);
        appendStaying(staying, random, leading, tokens, skipping);
    }
    Shape places(x.size(0) * tokens, -1);
    for (std::int64_t i = 0; i < std::ssize(staying); ++i) places.at(i / count * tokens + staying[i]) = i % count;

    const Tensor all = upload(at::tensor(staying).view({x.size(0), count}), x.device());
    // The tokens that stay are dealt out anew, so that the ranks of a split have equal work whatever was drawn.
    const Tensor own = tokenShare(all, pass);
    const std::int64_t share = shareLength(tokens, pass);
    TensorMap outputs{{"x", withOthersOf(tokensAt(allTokens(x.narrow(1, 0, share), tokens, pass), own), x, share)},
                      {"rotary", tokensAt(inputs.at("rotary"), all)},
                      {kRoutePlaces, upload(at::tensor(places).view({x.size(0), tokens}), x.device())}};
    if (inputs.contains("turns"))
        outputs["turns"] = withOthersOf(tokenShare(outputs.at("rotary"), pass), inputs.at("turns"), share);
    if (inputs.contains("first_frame"))
        outputs["first_frame"] = inputs.at("first_frame").narrow(1, 0, stayingOf(leading, skipping));
    for (const char* name : kRoutedActivations) {
        if (inputs.contains(name)) outputs[unrouted(name)] = inputs.at(name);
    }
    return outputs;
}

TensorMap leaveRoute(const Weights& /*weights*/, const TensorMap& inputs, Pass& pass) {
    if (!inputs.contains(kRoutePlaces)) return {};
    TensorMap outputs;
    for (const char* name : kRoutedActivations) {
        if (inputs.contains(unrouted(name))) outputs[name] = inputs.at(unrouted(name));
    }
    const Tensor& x = inputs.at("x");
    const std::int64_t count = inputs.at("rotary").size(1);
    const std::int64_t share = shareLength(count, pass);
    const Tensor places = tokenShare(inputs.at(kRoutePlaces), pass);
    const Tensor worked = tokensAt(allTokens(x.narrow(1, 0, share), count, pass), places.clamp_min(0));
    const Tensor skipped = outputs.at("x").narrow(1, 0, places.size(1));
    outputs["x"] = withOthersOf(at::where(places.ge(0).unsqueeze(2), worked, skipped), x, share);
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

Unit routeEnd(const Unit& lastBlock) {
    Unit unit{.name = "route from " + lastBlock.name,
              .reads = {"x", "rotary"},
              .run = leaveRoute,
              .expert = lastBlock.expert,
              .mayRead = {kRoutePlaces}};
    std::ranges::transform(kRoutedActivations, std::back_inserter(unit.mayRead), unrouted);
    return unit;
}

}  // namespace

Tensor routingKeys(std::span<const Random> samples) {
    Shape keys;
    keys.reserve(samples.size());
    for (const Random& sample : samples) keys.push_back(static_cast<std::int64_t>(sample.at("routing").bits()));
    return at::tensor(keys);
}

int countRoutableBlocks(const Network& network) {
    return static_cast<int>(
        std::ranges::count_if(network, [](const Unit& unit) { return unit.isRoutable && unit.expert <= 0; }));
}

Network withTokenRoute(Network network, const TokenRoute& route) {
    if (route.skipping == 0) return network;
    const int last = countRoutableBlocks(network) - route.blocksAfter - 1;
    TORCH_CHECK(route.blocksBefore <= last, "The route spans no block");
    Network routed;
    std::map<int, int> blocksByExpert;
    for (const Unit& unit : network) {
        const int block = unit.isRoutable ? blocksByExpert[unit.expert]++ : -1;
        if (block == route.blocksBefore) routed.push_back(routeStart(unit, route.skipping));
        routed.push_back(unit);
        if (block == last) routed.push_back(routeEnd(unit));
    }
    return routed;
}

}  // namespace danlu
