#include <algorithm>

#include "nn/autograd.h"
#include "nn/kernels/task.h"
#include "nn/linear.h"

namespace danlu {
namespace {

Tensor flatRows(const Tensor& x) {
    return x.reshape({-1, x.size(-1)});
}

Tensor newProduct(const Tensor& left, const Tensor& right) {
    return at::empty({left.size(0), right.size(1)}, left.options());
}

void addProduct(Tensor& sum, const Tensor& left, const Tensor& right) {
    if (sum.defined() && left.scalar_type() == at::kFloat) {
        sum.addmm_(left, right);
    } else {
        addInFullPrecision(sum, left.mm(right));
    }
}

}  // namespace

LinearGroup::LinearGroup(std::vector<Linear> layers) : m_layers(std::move(layers)) {}

std::vector<Tensor> LinearGroup::apply(const Tensor& x, bool computes) const {
    std::vector<Tensor> inputs{x};
    for (const Linear& layer : m_layers) std::ranges::copy(layer.parameters(), std::back_inserter(inputs));
    const bool keepsInput = std::ranges::any_of(
        m_layers, [](const Linear& layer) { return needsGradient(layer.m_weight) || needsGradient(layer.m_down); });

    return jointlyDifferentiable(inputs, [&]() -> JointDerivation {
        const Input whole = input(x);
        std::vector<Tensor> outputs = computes ? widened(x.scalar_type()).forward(whole) : std::vector<Tensor>();
        for (std::size_t i = outputs.size(); i < m_layers.size(); ++i) {
            outputs.push_back(x.new_zeros({}).expand({whole.rows.size(0), m_layers[i].m_weight.size(0)}));
        }
        for (Tensor& output : outputs) output = withLeadingSizes(output, x.sizes());

        const auto backward = [group = *this, saved = keepsInput ? Saved(x) : Saved(), reduced = whole.reduced,
                               keepsInput, shape = x.sizes().vec(),
                               propagates = x.requires_grad()](std::vector<Tensor> gradients) {
            const Tensor some = *std::ranges::find_if(gradients, &Tensor::defined);
            for (std::size_t i = 0; i < gradients.size(); ++i) {
                if (gradients[i].defined()) continue;
                gradients[i] = some.new_zeros({flatRows(some).size(0), group.m_layers[i].m_weight.size(0)});
            }
            const Upstream upstream = group.upstream(gradients);
            std::vector<Linear::Gradients> sums(gradients.size());
            group.addWeightGradients({keepsInput ? flatRows(saved.get()) : Tensor(), reduced}, upstream, sums);
            std::vector<Tensor> results(1);
            if (propagates) results[0] = group.widened(some.scalar_type()).inputGradient(upstream).view(shape);
            for (const Linear::Gradients& each : sums) results.insert(results.end(), each.begin(), each.end());
            return results;
        };
        return {std::move(outputs), backward};
    });
}

LinearGroup::Input LinearGroup::input(const Tensor& x) const {
    const Tensor rows = flatRows(x);
    const Tensor down = joinedDown();
    if (!down.defined()) return {rows, {}};
    return {rows, newProduct(rows, down.t()).addmm_(rows, down.t(), 0, m_layers.front().m_loraScale)};
}

std::vector<Tensor> LinearGroup::forward(const Input& input) const {
    const Tensor joined = joinedWeight();
    const Tensor whole = joined.defined() ? newProduct(input.rows, joined.t()) : Tensor();
    const bool onlyProducts =
        !input.reduced.defined() && std::ranges::none_of(m_layers, &Tensor::defined, &Linear::m_bias);
    std::vector<Tensor> outputs;
    std::int64_t column = 0;
    for (std::size_t i = 0; i < m_layers.size(); ++i) {
        const Linear& layer = m_layers[i];
        const std::int64_t width = layer.m_weight.size(0);
        Tensor output = whole.defined() ? whole.narrow(1, column, width) : newProduct(input.rows, layer.m_weight.t());
        column += width;
        const auto start = [&](const Tensor& left, const Tensor& right) {
            layer.m_bias.defined() ? at::addmm_out(output, layer.m_bias, left, right) : at::mm_out(output, left, right);
        };
        // LoRA goes first. Its product is bound by memory, so it only writes, and the large one does the reading.
        if (layer.m_up.defined()) {
            start(shareOf(input.reduced, i), layer.m_up.t());
            if (!whole.defined()) output.addmm_(input.rows, layer.m_weight.t());
        } else if (!whole.defined()) {
            start(input.rows, layer.m_weight.t());
        } else if (!onlyProducts) {
            layer.m_bias.defined() ? output.copy_(layer.m_bias) : output.zero_();
        }
        outputs.push_back(output);
    }
    if (whole.defined()) whole.addmm_(input.rows, joined.t(), onlyProducts ? 0 : 1);
    return outputs;
}

LinearGroup::Upstream LinearGroup::upstream(const std::vector<Tensor>& gradients) const {
    Upstream result;
    std::int64_t rank = 0;
    for (std::size_t i = 0; i < m_layers.size(); ++i) {
        result.rows.push_back(flatRows(gradients[i]));
        if (m_layers[i].m_down.defined() && !sharesDown(i)) rank += m_layers[i].m_down.size(0);
    }
    if (rank > 0) result.reduced = result.rows.front().new_empty({result.rows.front().size(0), rank});
    for (std::size_t i = 0; i < m_layers.size(); ++i) {
        const Linear& layer = m_layers[i];
        if (!layer.m_up.defined()) continue;
        shareOf(result.reduced, i).addmm_(result.rows[i], layer.m_up, sharesDown(i) ? 1 : 0, layer.m_loraScale);
    }
    return result;
}

Tensor LinearGroup::inputGradient(const Upstream& upstream, Tensor into) const {
    if (!into.defined()) into = newProduct(upstream.rows.front(), m_layers.front().m_weight);
    if (upstream.reduced.defined()) at::mm_out(into, upstream.reduced, joinedDown());
    for (std::size_t i = 0; i < m_layers.size(); ++i) {
        into.addmm_(upstream.rows[i], m_layers[i].m_weight, i > 0 || upstream.reduced.defined() ? 1 : 0);
    }
    return into;
}

void LinearGroup::addWeightGradients(const Input& input, const Upstream& upstream,
                                     std::span<Linear::Gradients> sums) const {
    Tensor downs;
    for (std::size_t i = 0; i < m_layers.size(); ++i) {
        const Linear& layer = m_layers[i];
        if (needsGradient(layer.m_weight)) addProduct(sums[i][0], upstream.rows[i].t(), input.rows);
        if (needsGradient(layer.m_bias)) addInFullPrecision(sums[i][1], upstream.rows[i].sum(0));
        if (!needsGradient(layer.m_down)) continue;
        addProduct(sums[i][3], upstream.rows[i].t(), shareOf(input.reduced, i));
        if (!downs.defined()) downs = upstream.reduced.t().mm(input.rows);
        if (!sharesDown(i)) addInFullPrecision(sums[i][2], shareOf(downs.t(), i).t());
    }
}

LinearGroup LinearGroup::widened(at::ScalarType type) const {
    std::int64_t rows = 0;
    for (const Linear& layer : m_layers) rows += layer.m_fp8Scale.defined() ? layer.m_weight.size(0) : 0;
    if (rows == 0) return *this;
    // Into one matrix, so that the layers still have one product between them.
    const Tensor& first = m_layers.front().m_weight;
    const Tensor joined = at::empty({rows, first.size(1)}, first.options().dtype(type));
    LinearGroup group = *this;
    std::int64_t row = 0;
    for (Linear& layer : group.m_layers) {
        if (!layer.m_fp8Scale.defined()) continue;
        const Tensor wide = joined.narrow(0, row, layer.m_weight.size(0));
        kernels::run({kernels::Kernel::Widen, {layer.m_weight, std::exchange(layer.m_fp8Scale, Tensor())}, {wide}});
        layer.m_weight = wide;
        row += wide.size(0);
    }
    return group;
}

Tensor LinearGroup::joinedWeight() const {
    if (m_layers.size() == 1) return {};
    const Tensor& first = m_layers.front().m_weight;
    std::int64_t rows = 0;
    for (const Linear& layer : m_layers) {
        const Tensor& weight = layer.m_weight;
        if (!weight.is_contiguous() || !weight.is_alias_of(first) ||
            weight.storage_offset() != first.storage_offset() + rows * first.size(1)) {
            return {};
        }
        rows += weight.size(0);
    }
    return first.as_strided({rows, first.size(1)}, {first.size(1), 1});
}

Tensor LinearGroup::joinedDown() const {
    std::vector<Tensor> downs;
    for (std::size_t i = 0; i < m_layers.size(); ++i) {
        if (m_layers[i].m_down.defined() && !sharesDown(i)) downs.push_back(m_layers[i].m_down);
    }
    return downs.empty() ? Tensor() : downs.size() == 1 ? downs.front() : at::cat(downs);
}

Tensor LinearGroup::shareOf(const Tensor& reduced, std::size_t layer) const {
    std::int64_t end = 0;
    for (std::size_t i = 0; i <= layer; ++i) {
        if (m_layers[i].m_down.defined() && !sharesDown(i)) end += m_layers[i].m_down.size(0);
    }
    return reduced.slice(1, end - m_layers[layer].m_down.size(0), end);
}

bool LinearGroup::sharesDown(std::size_t layer) const {
    return layer > 0 && m_layers[layer].m_down.is_same(m_layers[layer - 1].m_down);
}

}  // namespace danlu
