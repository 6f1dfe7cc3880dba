#include "train/trainee.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "nn/pass.h"
#include "nn/quantisation/fp8_rows.h"
#include "nn/quantisation/gguf_blocks.h"
#include "nn/quantisation/int8_rows.h"
#include "nn/quantisation/nf4_blocks.h"
#include "train/adapter_targets.h"
#include "train/export/adapter_file.h"
#include "train/helper_lora.h"
#include "weights/gguf/gguf.h"

namespace danlu {
namespace {

/// Null for dense matrices.
const Quantisation* quantisationOf(BaseFormat format) {
    switch (format) {
        case BaseFormat::Dense:
            return nullptr;
        case BaseFormat::Fp8Rows:
            return &fp8Rows();
        case BaseFormat::Int8Rows:
            return &int8Rows();
        case BaseFormat::Nf4Blocks:
            return &nf4Blocks();
        case BaseFormat::GgufBlocks:
            return &ggufBlocks();
    }
    TORCH_INTERNAL_ASSERT(false);
}

/// An outline has no weights.
Packing packingOf(const Component& component, const WeightSpec& spec) {
    return component.weights && component.weights->contains(spec.name) ? component.weights->header(spec.name).packing
                                                                       : Packing();
}

using RowSource = std::function<Tensor(std::int64_t firstRow, std::int64_t rows, at::Device device)>;

/// The rows of one piece of a stored matrix. Unless the file has that piece already, only the rows that are asked for
/// are quantised, and on the device that asks.
RowSource quantisedRows(const Quantisation& quantisation, const TensorSource& weights, const std::string& name,
                        std::size_t piece) {
    const TensorHeader header = weights.header(name);
    const std::vector<Tensor> stored = weights.ingredients(name);
    const bool isScaled = stored.size() > 1 && stored.front().scalar_type() == header.type;
    std::vector<Tensor> pieces = isScaled ? quantisation.adopt(header.shape, stored) : std::vector<Tensor>();
    if (header.packing == quantisation.packing()) pieces = weights.packedRows(name);
    const Tensor matrix = pieces.empty() ? weights.tensor(name) : Tensor();
    if (pieces.empty()) pieces = quantisation.adopt(header.shape, {&matrix, 1});
    return [&quantisation, matrix, pieces, piece](std::int64_t first, std::int64_t count, at::Device device) {
        if (!pieces.empty()) return pieces[piece].narrow(0, first, count);
        // In two steps, so that the device does the converting.
        return quantisation.quantise(piece, matrix.narrow(0, first, count).to(device).to(at::kFloat));
    };
}

void addQuantised(std::vector<Parameter>& parameters, const Quantisation& quantisation, const WeightSpec& spec,
                  const std::shared_ptr<const TensorSource>& weights) {
    for (std::size_t index = 0; const Quantisation::Piece& piece : quantisation.declare(spec.shape)) {
        const auto derive = [&quantisation, weights, name = spec.name, index] {
            return quantisedRows(quantisation, *weights, name, index);
        };
        parameters.push_back({moduleOf(spec.name) + "." + piece.name, piece.shape, piece.type, false, derive});
        ++index;
    }
}

/// The same units, each of which first lets `prepare` fill in its pass.
std::shared_ptr<const Network> withPreparedPasses(Network network, const std::function<void(Pass&)>& prepare) {
    for (Unit& unit : network) {
        unit.run = [prepare, run = std::move(unit.run)](const Weights& weights, const TensorMap& inputs, Pass& pass) {
            prepare(pass);
            return run(weights, inputs, pass);
        };
    }
    return std::make_shared<const Network>(std::move(network));
}

void addAdapterParameters(Trainee& trainee, const AdapterSet& adapters, bool trainable) {
    for (std::size_t unit = 0; unit < trainee.parameters.size(); ++unit) {
        // Role by role, so that the narrow matrices of a LinearGroup are adjacent.
        for (const std::string& role : adapters.adapter->roles()) {
            for (const WeightSpec& spec : (*trainee.network)[unit].weights) {
                if (!spec.adaptable && !spec.linear) continue;
                const auto found = adapters.shapes.find(moduleOf(spec.name) + "." + role);
                if (found == adapters.shapes.end()) continue;
                // A vector is a gain, which stays fp32 as the network's own do.
                const bool isWide = spec.fullPrecision || found->second.size() == 1;
                trainee.parameters[unit].push_back(
                    {found->first, found->second, isWide ? at::kFloat : trainee.computeType, trainable});
            }
        }
    }
    trainee.adapter = adapters.adapter;
    trainee.source = adapters.over(std::move(trainee.source));
}

}  // namespace

StoredBase StoredBase::of(const Component& component) {
    StoredBase stored;
    std::int64_t balance = 0;
    for (const Unit& unit : component.network) {
        for (const WeightSpec& spec : unit.weights) {
            if (!spec.adaptable) continue;
            const Packing packing = packingOf(component, spec);
            if (packing.kind == Packing::Kind::Int8Rows) stored.format = BaseFormat::Int8Rows;
            const bool isInBlocks = gguf::isInBlocks(packing);
            if (isInBlocks) stored.format = BaseFormat::GgufBlocks;
            // With their scales, 4-bit types take up to 5 bits.
            const gguf::BlockSize block = gguf::blockSizeOf(static_cast<gguf::Type>(packing.variant));
            balance +=
                (isInBlocks && 8 * block.bytes <= 5 * block.values ? 1 : -1) * c10::multiply_integers(spec.shape);
        }
    }
    stored.hasFourBits = balance > 0;
    return stored;
}

std::vector<Parameter> Trainee::trainable() const {
    std::vector<Parameter> all;
    std::set<std::string> seen;
    for (const std::vector<Parameter>& unit : parameters) {
        std::ranges::copy_if(unit, std::back_inserter(all), [&](const Parameter& parameter) {
            return parameter.trainable && seen.insert(parameter.name).second;
        });
    }
    return all;
}

void Trainee::adaptWith(const std::function<const LinearAdapter*(const Pass&)>& choose) {
    network = withPreparedPasses(*network, [choose](Pass& pass) { pass.adapter = choose(pass); });
}

Trainee pretrained(const Component& component, Unit loss, const Precision& precision, bool trainable,
                   const Component* like) {
    const BaseFormat base = trainable ? BaseFormat::Dense : precision.base;
    const Products products = allowsEightBitProducts(base) ? precision.products : Products::Same;
    const Quantisation* quantisation = quantisationOf(base);
    const Component& pattern = like != nullptr ? *like : component;
    const bool isAsStored = quantisation != nullptr && StoredBase::of(pattern).format == base;
    const auto prepare = [quantisation, products](Pass& pass) {
        pass.quantisation = quantisation;
        pass.multipliesInEightBits = products == Products::EightBit;
    };
    Trainee trainee{.network = withPreparedPasses(component.network, prepare),
                    .loss = std::move(loss),
                    .computeType = precision.compute,
                    .base = base,
                    .products = products};
    for (const Unit& unit : component.network) {
        std::vector<Parameter>& parameters = trainee.parameters.emplace_back();
        for (const WeightSpec& spec : unit.weights) {
            const Packing packing = isAsStored && spec.adaptable ? packingOf(pattern, spec) : Packing();
            // The makers of a quantised file leave its most sensitive matrices as floats.
            const bool quantises = quantisation != nullptr && spec.adaptable && !(isAsStored && packing == Packing());
            if (const Quantisation* form = quantises ? quantisation->formFor(spec.shape, packing) : nullptr) {
                addQuantised(parameters, *form, spec, component.weights);
            } else {
                const at::ScalarType type = spec.fullPrecision ? at::kFloat : precision.compute;
                parameters.push_back({spec.name, spec.shape, type, trainable && !spec.constant});
            }
        }
    }
    trainee.source = [weights = component.weights](const std::string& name) { return weights->tensor(name); };
    return trainee;
}

void attachAdapters(Trainee& trainee, const AdapterSet& adapters, bool trainable) {
    addAdapterParameters(trainee, adapters, trainable);
    trainee.adaptWith([adapter = adapters.adapter](const Pass& pass) { return pass.isBase ? nullptr : adapter.get(); });
}

int usualRoutingMargin(int routableBlocks) {
    constexpr int kBlocksForEach = 15;
    return std::max(1, (routableBlocks + kBlocksForEach / 2) / kBlocksForEach);
}

TokenRoute routeFor(const RoutingSettings& settings, const Network& network) {
    if (settings.skipping == 0) return {};
    const int blocks = countRoutableBlocks(network);
    if (blocks == 0) throw InputError("routing_unsupported");
    const int margin = settings.margin.value_or(usualRoutingMargin(blocks));
    if (blocks <= margin)
        throw InputError("routing_margin_too_wide", {{"margin", margin}, {"blocks", blocks}, {"most", blocks - 1}});
    return {settings.skipping, margin};
}

Trainee traineeFor(const Job& job, const Model& model, const Precision& precision, const Component* like) {
    const auto& [network, weights] = model.trainable();
    const TokenRoute route = routeFor(job.routing, network);
    Trainee trainee =
        pretrained({withTokenRoute(network, route), weights}, model.loss(), precision, !job.adapter, like);
    trainee.route = route;
    if (const std::optional<AdapterSettings>& settings = job.adapter) {
        AdapterSet adapters = AdapterSet::fresh(*settings, targetedModules(model, settings->targets),
                                                Random(job.seed).at("lora"), trainee.source);
        if (!settings->initial.empty())
            adapters.continueFrom(readTrainedAdapters(settings->initial, model, *settings), settings->initial);
        (job.helperLora ? addAdapterParameters : attachAdapters)(trainee, adapters, true);
    }
    if (job.helperLora) attachHelperLora(trainee, model, *job.helperLora, job.adapter ? job.adapter->scale() : 1);
    return trainee;
}

}  // namespace danlu
