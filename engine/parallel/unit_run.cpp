#include "parallel/unit_run.h"

#include <ATen/core/grad_mode.h>

#include <algorithm>

#include "nn/autograd.h"

namespace danlu {
namespace {

bool anyNeedsGradient(const TensorMap& tensors) {
    return std::ranges::any_of(tensors, [](const auto& entry) { return needsGradient(entry.second); });
}

}  // namespace

TensorMap inputsOf(const Unit& unit, const TensorMap& activations) {
    TensorMap inputs;
    for (const std::string& name : unit.reads) {
        TORCH_CHECK(activations.contains(name), "Unit ", unit.name, " reads ", name, ", which nothing provides");
        inputs[name] = activations.at(name);
    }
    for (const std::string& name : unit.mayRead) {
        if (activations.contains(name)) inputs[name] = activations.at(name);
    }
    return inputs;
}

UnitRun::UnitRun(const Unit& unit, const TensorMap& weights, TensorMap& activations, Pass pass, Checkpointing mode)
    : m_unit(&unit),
      m_pass(std::move(pass)),
      m_recomputes(mode != Checkpointing::None),
      m_inputs(inputsOf(unit, activations)),
      m_weights(weights) {
    if (mode == Checkpointing::Selective) m_pass.phase = Pass::Phase::Keeping;
    const at::AutoGradMode recording(!m_recomputes);
    m_outputs = unit.run(Weights(weights), m_inputs, m_pass);
    const bool carriesGradients = anyNeedsGradient(m_inputs) || anyNeedsGradient(weights);
    for (auto& [name, output] : m_outputs) {
        const bool needed = m_recomputes ? carriesGradients && output.is_floating_point() : output.requires_grad();
        activations[name] = output.variable_data().requires_grad_(needed);
        if (m_recomputes || !needed) output.reset();
    }
}

std::vector<Tensor*> UnitRun::ownTensors() {
    std::vector<Tensor*> tensors;
    for (auto& [name, input] : m_inputs) {
        if (m_outputs.contains(name)) tensors.push_back(&input);
    }
    for (std::vector<Tensor>& results : m_pass.kept) {
        for (Tensor& result : results) tensors.push_back(&result);
    }
    return tensors;
}

void UnitRun::transfer(Rank& rank, OffloadArena* arena) {
    const std::vector<Tensor*> tensors = ownTensors();
    std::vector<Tensor> copies;
    for (const Tensor* tensor : tensors) {
        // Attention's backward expects the strides that its forward chose.
        const Tensor source = tensor->is_non_overlapping_and_dense() ? *tensor : tensor->contiguous();
        const Tensor flat = arena != nullptr ? arena->take(source.numel(), source.scalar_type())
                                             : rank.allocate(source.numel(), source.scalar_type());
        copies.push_back(flat.as_strided(source.sizes(), source.strides()).variable_data());
        m_transferSources.push_back(source);
    }
    m_transferred = rank.side.run([&] {
        for (std::size_t i = 0; i < copies.size(); ++i) copies[i].copy_(m_transferSources[i], /*non_blocking=*/true);
    });
    for (std::size_t i = 0; i < copies.size(); ++i) *tensors[i] = copies[i].requires_grad_(tensors[i]->requires_grad());
    m_offloaded = arena != nullptr;
}

void UnitRun::offload(Rank& rank, OffloadArena& arena) {
    if (m_recomputes) transfer(rank, &arena);
}

void UnitRun::finishOffload(const Rank& rank) {
    m_transferred.wait(rank.device);
    m_transferSources.clear();
}

void UnitRun::reload(Rank& rank) {
    if (!m_offloaded) return;
    finishOffload(rank);
    transfer(rank, nullptr);
}

TensorMap UnitRun::backward(const Rank& rank, const TensorMap& weights, TensorMap& gradients) {
    finishOffload(rank);
    if (m_recomputes) {
        const at::AutoGradMode recording(true);
        m_pass.phase = Pass::Phase::Recomputing;
        m_weights = weights;
        m_outputs = m_unit->run(Weights(m_weights), m_inputs, m_pass);
    }

    std::vector<Tensor> roots;
    std::vector<Tensor> rootGradients;
    for (const auto& [name, output] : m_outputs) {
        const auto gradient = gradients.extract(name);
        if (!gradient || !needsGradient(output)) continue;
        roots.push_back(output);
        rootGradients.push_back(gradient.mapped());
    }

    TensorMap weightGradients;
    std::vector<Tensor> leaves;
    std::vector<std::pair<TensorMap*, std::string>> destinations;
    for (const auto& [tensors, destination] :
         {std::pair(&m_inputs, &gradients), std::pair(&m_weights, &weightGradients)}) {
        for (const auto& [name, tensor] : *tensors) {
            if (!tensor.requires_grad()) continue;
            leaves.push_back(tensor);
            destinations.emplace_back(destination, name);
        }
    }
    const std::vector<Tensor> results = differentiate(roots, rootGradients, leaves);
    for (std::size_t i = 0; i < results.size(); ++i) {
        if (!results[i].defined()) continue;
        // An input that many units read collects from all of them. Not in place: gradients may share memory.
        Tensor& sum = (*destinations[i].first)[destinations[i].second];
        sum = sum.defined() ? sum.to(at::kFloat) + results[i] : results[i];
    }
    return weightGradients;
}

}  // namespace danlu
