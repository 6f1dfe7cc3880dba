#include "runner/inference_session.h"

#include <algorithm>

#include "hardware/machine.h"
#include "parallel/ranks/kernel_check.h"
#include "plan/compute_type.h"
#include "train/export/adapter_file.h"

namespace danlu {
namespace {

RankDevice roomiestDevice(const std::string& wanted, const Machine& machine) {
    const bool wholeCpu = wanted == "auto" && machine.gpus.empty() && !machine.gpuProblem;
    return std::ranges::max(selectDevices(wholeCpu ? "cpu:1" : wanted, machine), {}, &RankDevice::budgetBytes);
}

Trainee frozenNetwork(const Model& model, const InferenceSession::Options& options, const RankDevice& device) {
    const at::ScalarType type = chooseComputeType(options.precision, {device}, &model);
    StoredAdapters adapters = options.lora.empty() ? StoredAdapters() : readAdapters(options.lora, model);
    // A quantised file stays as it is, unless a difference has to be added to one of its matrices.
    const bool widens = std::ranges::any_of(adaptableModules(model.trainable().network), [&](const auto& module) {
        return adapters.differences.contains(module.first + ".weight");
    });
    const BaseFormat base = widens ? BaseFormat::Dense : StoredBase::of(model.trainable()).format;
    Trainee trainee = pretrained(model.trainable(), model.loss(), {type, base}, false);
    if (options.lora.empty()) return trainee;
    applyAdapters(trainee, std::move(adapters), options.strength);
    std::ranges::for_each(notesOnAdapters(options.lora, model), options.warn);
    return trainee;
}

PoolOptions poolOfOne(const RankDevice& device, const Machine& machine, const InferenceSession::Options& options) {
    PoolOptions pool = PoolOptions::forDevices({device}, machine.cores);
    pool.onWarning = options.warn;
    return pool;
}

/// Activations are small without a backward pass, so weights that leave a third of the device free can stay on it.
bool weightsFit(const Trainee& trainee, const RankDevice& device) {
    std::int64_t bytes = 0;
    for (const std::vector<Parameter>& unit : trainee.parameters) {
        for (const Parameter& parameter : unit) bytes += parameter.bytes();
    }
    return bytes <= device.budgetBytes / 3 * 2;
}

}  // namespace

InferenceSession::InferenceSession(const Model& model, const Options& options)
    : InferenceSession(model, options, detectMachine()) {}

InferenceSession::InferenceSession(const Model& model, const Options& options, const Machine& machine)
    : m_device(roomiestDevice(options.devices, machine)),
      m_trainee(frozenNetwork(model, options, m_device)),
      m_pool(poolOfOne(m_device, machine, options)) {
    std::ranges::for_each(checkKernels(m_pool), options.warn);
}

void InferenceSession::run(const std::function<void(Rank&, Executor&)>& work) {
    const Strategy strategy{.offloadWeights = !weightsFit(m_trainee, m_device)};
    m_pool.run([&](Rank& rank) {
        Executor executor(rank, *m_trainee.network, m_trainee.parameters, strategy, m_trainee.source);
        work(rank, executor);
    });
}

}  // namespace danlu
