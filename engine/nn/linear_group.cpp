#include <ATen/core/grad_mode.h>

#include <algorithm>

#include "nn/adaptation/output_gains.h"
#include "nn/autograd.h"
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

/// `quantised` is kept between the layers of a group, which mostly round their input in the same way.
void multiplyInEightBits(const EightBitMatrix& matrix, const Tensor& rows, EightBitRows& quantised,
                         const Tensor& addend, const Tensor& output) {
    if (quantised.group != matrix.inputGroup) quantised = matrix.quantise(rows);
    matrix.multiply(quantised, addend, output);
}

/// One view of matrices that follow each other in memory. Undefined if they do not.
Tensor viewOfAdjacent(const std::vector<Tensor>& matrices) {
    const Tensor& first = matrices.front();
    std::int64_t rows = 0;
    for (const Tensor& matrix : matrices) {
        if (!matrix.defined() || !matrix.is_contiguous() || !matrix.is_alias_of(first) ||
            matrix.storage_offset() != first.storage_offset() + rows * first.size(1)) {
            return {};
        }
        rows += matrix.size(0);
    }
    return first.as_strided({rows, first.size(1)}, {first.size(1), 1});
}

bool needsWidening(const LinearWeight& weight) {
    return weight.isQuantised() && weight.inEightBits() == nullptr;
}

}  // namespace

LinearGroup::LinearGroup(std::vector<Linear> layers) : m_layers(std::move(layers)) {}

std::vector<Tensor> LinearGroup::apply(const Tensor& x, bool computes) const {
    std::vector<Tensor> inputs{x};
    for (const Linear& layer : m_layers) append(inputs, layer.parameters());
    const bool keepsInput = std::ranges::any_of(m_layers, [](const Linear& layer) {
        return needsGradient(layer.m_weight.dense()) || needsGradient(layer.m_lowRank.down) ||
               needsGradient(layer.m_kronecker.factors().down) || needsGradient(layer.m_gains);
    });
    const bool recorded = at::GradMode::is_enabled();

    return jointlyDifferentiable(inputs, [&]() -> JointDerivation {
        const Input whole = input(x);
        std::vector<Tensor> outputs;
        std::vector<Tensor> ungained;
        if (computes) outputs = dequantised(x.scalar_type()).forward(whole, recorded ? &ungained : nullptr);
        for (std::size_t i = outputs.size(); i < m_layers.size(); ++i) {
            outputs.push_back(x.new_zeros({}).expand({whole.rows.size(0), m_layers[i].outputs()}));
        }
        for (Tensor& output : outputs) output = withLeadingSizes(output, x.sizes());

        const auto backward = [group = *this, saved = keepsInput ? Saved(x) : Saved(), reduced = whole.reduced,
                               ungained, keepsInput, shape = x.sizes().vec(),
                               propagates = x.requires_grad()](std::vector<Tensor> gradients) {
            const Tensor some = *std::ranges::find_if(gradients, &Tensor::defined);
            for (std::size_t i = 0; i < gradients.size(); ++i) {
                if (gradients[i].defined()) continue;
                gradients[i] = some.new_zeros({flatRows(some).size(0), group.m_layers[i].outputs()});
            }
            const Upstream upstream = group.upstream(gradients);
            std::vector<LinearTensors> sums(gradients.size());
            group.addWeightGradients({keepsInput ? flatRows(saved.get()) : Tensor(), reduced, ungained}, upstream,
                                     sums);
            std::vector<Tensor> results(1);
            if (propagates) results[0] = group.dequantised(some.scalar_type()).inputGradient(upstream).view(shape);
            for (LinearTensors& each : sums) append(results, std::move(each));
            return results;
        };
        return {std::move(outputs), backward};
    });
}

LinearGroup::Input LinearGroup::input(const Tensor& x) const {
    const Tensor rows = flatRows(x);
    const Tensor down = joinedDown();
    if (!down.defined()) return {rows, {}};
    const auto adapted =
        std::ranges::find_if(m_layers, [](const Linear& layer) { return layer.m_lowRank.down.defined(); });
    return {rows, newProduct(rows, down.t()).addmm_(rows, down.t(), 0, adapted->m_lowRank.scale)};
}

std::vector<Tensor> LinearGroup::products(const Input& input) const {
    const Tensor joined = joinedWeight();
    const Tensor whole = joined.defined() ? newProduct(input.rows, joined.t()) : Tensor();
    const bool onlyProducts =
        !input.reduced.defined() && std::ranges::none_of(m_layers, &Tensor::defined, &Linear::m_bias);
    std::vector<Tensor> outputs;
    std::int64_t column = 0;
    EightBitRows quantised;
    for (std::size_t i = 0; i < m_layers.size(); ++i) {
        const Linear& layer = m_layers[i];
        const std::int64_t width = layer.outputs();
        Tensor output =
            whole.defined() ? whole.narrow(1, column, width) : input.rows.new_empty({input.rows.size(0), width});
        column += width;
        const auto start = [&](const Tensor& left, const Tensor& right) {
            layer.m_bias.defined() ? at::addmm_out(output, layer.m_bias, left, right) : at::mm_out(output, left, right);
        };
        // The narrow product goes first. It is bound by memory, so it only writes, and the large one does the reading.
        if (const EightBitMatrix* matrix = layer.m_weight.inEightBits()) {
            const bool isAdapted = layer.m_lowRank.up.defined();
            if (isAdapted) start(shareOf(input.reduced, i), layer.m_lowRank.up.t());
            multiplyInEightBits(*matrix, input.rows, quantised, isAdapted ? output : layer.m_bias, output);
        } else if (layer.m_lowRank.up.defined()) {
            start(shareOf(input.reduced, i), layer.m_lowRank.up.t());
            if (!whole.defined()) output.addmm_(input.rows, layer.m_weight.dense().t());
        } else if (!whole.defined()) {
            start(input.rows, layer.m_weight.dense().t());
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
        const Linear& layer = m_layers[i];
        const Tensor& given = result.given.emplace_back(flatRows(gradients[i]));
        result.rows.push_back(layer.m_gains.defined() ? gradientBeforeGains(given, layer.m_gains) : given);
        result.unmixed.push_back(layer.m_kronecker.defined() ? layer.m_kronecker.unmixed(result.rows[i]) : Tensor());
        if (m_layers[i].m_lowRank.down.defined() && !sharesDown(i)) rank += m_layers[i].m_lowRank.down.size(0);
    }
    if (rank > 0) result.reduced = result.rows.front().new_empty({result.rows.front().size(0), rank});
    for (std::size_t i = 0; i < m_layers.size(); ++i) {
        const Linear& layer = m_layers[i];
        if (!layer.m_lowRank.up.defined()) continue;
        shareOf(result.reduced, i)
            .addmm_(result.rows[i], layer.m_lowRank.up, sharesDown(i) ? 1 : 0, layer.m_lowRank.scale);
    }
    return result;
}

Tensor LinearGroup::inputGradient(const Upstream& upstream, Tensor into) const {
    if (!into.defined())
        into = upstream.rows.front().new_empty({upstream.rows.front().size(0), m_layers.front().m_weight.columns()});
    if (upstream.reduced.defined()) at::mm_out(into, upstream.reduced, joinedDown());
    for (std::size_t i = 0; i < m_layers.size(); ++i) {
        const LinearWeight& weight = m_layers[i].m_weight;
        const bool adds = i > 0 || upstream.reduced.defined();
        if (weight.inEightBits() == nullptr) {
            into.addmm_(upstream.rows[i], weight.dense(), adds ? 1 : 0);
        } else {
            const EightBitMatrix transposed = weight.transposedInEightBits();
            transposed.multiply(transposed.quantise(upstream.rows[i]), adds ? into : Tensor(), into);
        }
        if (m_layers[i].m_kronecker.defined()) m_layers[i].m_kronecker.addInputGradient(upstream.unmixed[i], into);
    }
    return into;
}

void LinearGroup::addWeightGradients(const Input& input, const Upstream& upstream,
                                     std::span<LinearTensors> sums) const {
    addAdaptationGradients(input, upstream, sums);
    Tensor downs;
    for (std::size_t i = 0; i < m_layers.size(); ++i) {
        const Linear& layer = m_layers[i];
        if (needsGradient(layer.m_weight.dense())) addProduct(sums[i].weight, upstream.rows[i].t(), input.rows);
        if (needsGradient(layer.m_bias)) addInFullPrecision(sums[i].bias, upstream.rows[i].sum(0));
        if (!needsGradient(layer.m_lowRank.down)) continue;
        addProduct(sums[i].up, upstream.rows[i].t(), shareOf(input.reduced, i));
        if (!downs.defined()) downs = upstream.reduced.t().mm(input.rows);
        if (!sharesDown(i)) addInFullPrecision(sums[i].down, shareOf(downs.t(), i).t());
    }
}

LinearGroup LinearGroup::dequantised(at::ScalarType type) const {
    std::int64_t rows = 0;
    for (const Linear& layer : m_layers) rows += needsWidening(layer.m_weight) ? layer.outputs() : 0;
    if (rows == 0) return *this;
    // Into one matrix, so that the layers still have one product between them.
    Tensor joined;
    LinearGroup group = *this;
    std::int64_t row = 0;
    for (Linear& layer : group.m_layers) {
        if (!needsWidening(layer.m_weight)) continue;
        if (!joined.defined()) joined = layer.m_weight.emptyRows(rows, type);
        const Tensor dense = joined.narrow(0, row, layer.outputs());
        layer.m_weight.dequantiseInto(dense);
        layer.m_weight = LinearWeight(dense);
        row += dense.size(0);
    }
    return group;
}

Tensor LinearGroup::joinedWeight() const {
    if (m_layers.size() == 1) return {};
    std::vector<Tensor> weights;
    weights.reserve(m_layers.size());
    for (const Linear& layer : m_layers) weights.push_back(layer.m_weight.dense());
    return viewOfAdjacent(weights);
}

Tensor LinearGroup::joinedDown() const {
    std::vector<Tensor> downs;
    for (std::size_t i = 0; i < m_layers.size(); ++i) {
        if (m_layers[i].m_lowRank.down.defined() && !sharesDown(i)) downs.push_back(m_layers[i].m_lowRank.down);
    }
    if (downs.size() < 2) return downs.empty() ? Tensor() : downs.front();
    const Tensor adjacent = viewOfAdjacent(downs);
    return adjacent.defined() ? adjacent : at::cat(downs);
}

Tensor LinearGroup::shareOf(const Tensor& reduced, std::size_t layer) const {
    std::int64_t end = 0;
    for (std::size_t i = 0; i <= layer; ++i) {
        if (m_layers[i].m_lowRank.down.defined() && !sharesDown(i)) end += m_layers[i].m_lowRank.down.size(0);
    }
    return reduced.slice(1, end - m_layers[layer].m_lowRank.down.size(0), end);
}

bool LinearGroup::sharesDown(std::size_t layer) const {
    return layer > 0 && m_layers[layer].m_lowRank.down.is_same(m_layers[layer - 1].m_lowRank.down);
}

}  // namespace danlu
