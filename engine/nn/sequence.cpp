#include "nn/sequence.h"

#include "nn/autograd.h"

namespace danlu {
namespace {

/// Cuts dimension `dim` into equal parts, which become a new first dimension.
Tensor toParts(const Tensor& x, int dim, int parts) {
    Shape padding = x.sizes().vec();
    padding[dim] = (parts - x.size(dim) % parts) % parts;
    const Tensor padded = padding[dim] == 0 ? x : at::cat({x, at::zeros(padding, x.options())}, dim);
    return padded.unflatten(dim, {parts, -1}).movedim(dim, 0);
}

Tensor fromParts(const Tensor& parts, int dim, std::int64_t length) {
    return parts.movedim(0, dim).flatten(dim, dim + 1).narrow(dim, 0, length);
}

/// An all-to-all is its own transpose.
Tensor exchange(const Tensor& parts, const Pass& pass) {
    return differentiable({parts}, [&]() -> Derivation {
        const auto& send = pass.sequence.exchange;
        return {send(parts.contiguous()),
                [send](const Tensor& gradient) { return std::vector{send(gradient.contiguous())}; }};
    });
}

/// Calls `copy` on views of `whole` and of its `parts` that stand for the same elements. Padding is in neither.
void forEachMatch(const Tensor& whole, const Tensor& parts, int dim,
                  const std::function<void(const Tensor& ofWhole, const Tensor& ofParts)>& copy) {
    const std::int64_t length = parts.size(dim + 1);
    const std::int64_t full = whole.size(dim) / length;
    copy(whole.narrow(dim, 0, full * length).unflatten(dim, {full, length}).movedim(dim, 0), parts.narrow(0, 0, full));
    const Tensor rest = whole.slice(dim, full * length);
    if (rest.size(dim) > 0) copy(rest, parts[full].narrow(dim, 0, rest.size(dim)));
}

/// Deals out dimension `cut`, and joins what arrives along `joined`, up to `length`. Padding takes no further copy.
Tensor redeal(const Tensor& x, int cut, int joined, std::int64_t length, const SequenceGroup& group) {
    const auto pack = [&] {
        if (x.size(cut) % group.size == 0) return toParts(x, cut, group.size).contiguous();
        Shape shape = x.sizes().vec();
        shape[cut] = shape[cut] / group.size + 1;
        shape.insert(shape.begin(), group.size);
        Tensor parts = x.new_empty(shape);
        parts.slice(0, x.size(cut) / shape[cut + 1]).zero_();
        forEachMatch(x, parts, cut, [](const Tensor& from, const Tensor& to) { to.copy_(from); });
        return parts;
    };
    const Tensor received = group.exchange(pack());
    Shape shape = received.sizes().slice(1).vec();
    // One sample's tokens arrive in order.
    if (joined == 1 && shape[0] == 1) return fromParts(received, joined, length);
    shape[joined] = length;
    const Tensor whole = x.new_empty(shape);
    forEachMatch(whole, received, joined, [](const Tensor& to, const Tensor& from) { to.copy_(from); });
    return whole;
}

Tensor changeShare(const Tensor& x, int cut, int joined, std::int64_t length, const SequenceGroup& group) {
    if (group.size == 1) return x;
    return differentiable({x}, [&]() -> Derivation {
        const auto backward = [=, before = x.size(cut)](const Tensor& gradient) {
            const Tensor result = redeal(gradient, joined, cut, before, group);
            // Attention's backward is next.
            if (cut == 1) group.yieldLink();
            return std::vector{result};
        };
        return {redeal(x, cut, joined, length, group), backward};
    });
}

}  // namespace

Tensor tokenShare(const Tensor& x, const Pass& pass) {
    if (pass.sequence.size == 1) return x;
    return toParts(x, 1, pass.sequence.size)[pass.sequence.member].clone(at::MemoryFormat::Contiguous);
}

Tensor realTokens(const Tensor& share, std::int64_t tokens, const Pass& pass) {
    if (pass.sequence.size == 1) return share;
    const std::int64_t length = share.size(1);
    return share.narrow(1, 0, std::clamp<std::int64_t>(tokens - pass.sequence.member * length, 0, length));
}

Tensor allTokens(const Tensor& share, std::int64_t tokens, const Pass& pass) {
    if (pass.sequence.size == 1) return share;
    return fromParts(exchange(at::stack(std::vector(pass.sequence.size, share)), pass), 1, tokens);
}

Tensor toHeadShare(const Tensor& x_BNHD, std::int64_t tokens, const Pass& pass) {
    return changeShare(x_BNHD, 2, 1, tokens, pass.sequence);
}

Tensor toTokenShare(const Tensor& x_BNHD, std::int64_t heads, const Pass& pass) {
    return changeShare(x_BNHD, 1, 2, heads, pass.sequence);
}

void yieldLinkToEngine(const Pass& pass) {
    // Recomputation may skip attention, and its backward is longer anyway.
    if (pass.sequence.size > 1 && pass.phase != Pass::Phase::Recomputing) pass.sequence.yieldLink();
}

}  // namespace danlu
