// Danlu's side of compare.py. It takes a command and a request in JSON, and prints one line of JSON.

#include <ATen/core/grad_mode.h>
#include <sys/resource.h>

#include <algorithm>
#include <iostream>

#include "hardware/machine.h"
#include "models/families/wan/releases.h"
#include "models/families/wan/specimens.h"
#include "nn/device.h"
#include "operation_log.h"
#include "parallel/ranks/kernel_check.h"
#include "plan/step_time.h"
#include "runner/stopwatch.h"
#include "step_subject.h"
#include "weights/safetensors.h"

namespace danlu {
namespace {

constexpr OptimizerSettings kAdamW{.weightDecay = 0.01};
constexpr double kLearningRate = 1e-4;

PoolOptions ranksFor(const Json& request) {
    const int ranks = request.at("ranks");
    if (request.at("device") == "cpu") return {.devices = std::vector<at::Device>(ranks, at::kCPU)};
    std::vector<RankDevice> gpus = selectDevices("auto", detectMachine());
    TORCH_CHECK(std::ssize(gpus) >= ranks, "There are fewer than ", ranks, " GPUs");
    gpus.resize(ranks);
    return PoolOptions::forDevices(gpus, ranks);
}

at::ScalarType typeFor(const Json& request) {
    return request.at("device") == "cpu" && !request.value("bf16", false) ? at::kFloat : at::kBFloat16;
}

/// "base" and "products" are spelt as in a job file.
Precision precisionFor(const Json& request) {
    Precision precision{typeFor(request)};
    if (request.value("products", "same") == nameOf(Products::EightBit)) precision.products = Products::EightBit;
    using enum BaseFormat;
    for (const BaseFormat base : {Dense, Fp8Rows, Int8Rows, Nf4Blocks, GgufBlocks}) {
        precision.base = base;
        if (nameOf(base) == request.value("base", "same")) return precision;
    }
    TORCH_CHECK(false, "There is no base ", request.at("base").dump());
}

Component withWeightsFor(const Json& request, const Network& network) {
    return request.at("device") == "cpu" ? withRandomWeights(network, Random(0)) : withRepeatedWeights(network);
}

/// The margin is in a job's usual proportion, so that a model of a few blocks has none.
StepSubject routedAsAsked(const Json& request) {
    StepSubject subject = StepSubject::of(request.at("case"));
    const int blocks = countRoutableBlocks(subject.network);
    constexpr int kFewestWithMargin = 8;
    const int margin = blocks < kFewestWithMargin ? 0 : usualRoutingMargin(blocks);
    const TokenRoute route = routeFor({request.value("routing", 0.0), margin}, subject.network);
    subject.network = withTokenRoute(std::move(subject.network), route);
    return subject;
}

rusage processUsage() {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    return usage;
}

class Bench {
public:
    Bench(Json request, bool withValues)
        : m_request(std::move(request)),
          m_subject(routedAsAsked(m_request)),
          m_component(withValues ? withWeightsFor(m_request, m_subject.network) : Component{m_subject.network}),
          m_trainee(
              pretrained(m_component, m_subject.loss, precisionFor(m_request), m_request.at("method") == "full")) {
        if (m_request.at("method") == "full") return;
        const std::map<std::string, AdapterKind> kinds{
            {"lora", AdapterKind::Lora}, {"lokr", AdapterKind::Lokr}, {"dora", AdapterKind::Dora}};
        const AdapterKind kind = kinds.at(m_request.at("method"));
        // A LoKr has a job's defaults, as in peer_step.py.
        const int rank = kind == AdapterKind::Lokr ? AdapterSettings::kWholeRank : m_request.at("lora_rank").get<int>();
        const AdapterSettings lora{.kind = kind, .rank = rank, .alpha = static_cast<double>(rank), .factor = 8};
        attachAdapters(m_trainee, AdapterSet::fresh(lora, m_subject.adaptedModules(), Random(1), m_trainee.source),
                       true);
    }

    [[nodiscard]] Json time() const {
        Strategy strategy = chooseStrategy();
        const bool replays = m_request.value("replay", false);
        if (replays) strategy.tapeBytes = MemoryAccount::kUnlimited;
        Session session(ranksFor(m_request), strategy);
        Json result{{"plain_blocks", strategy.plainBlocks}, {"warnings", checkKernels(session.pool())}};
        session.load(m_trainee, kAdamW);
        // The first step warms up, and the third is recorded.
        const int untimed = replays ? 3 : 1;
        for (int step = 0; step < untimed + m_request.at("steps").get<int>(); ++step) {
            const std::int64_t pagesBefore = processUsage().ru_minflt;
            const std::clock_t cpuBefore = std::clock();
            const Stopwatch watch;
            TORCH_CHECK(session.step(batch(step), kLearningRate).isFinite(), "The loss is not finite");
            // On a GPU the update is only queued, and the next step's time takes it in.
            if (step < untimed) continue;
            result["step_seconds"].push_back(watch.seconds());
            result["cpu_seconds"].push_back(static_cast<double>(std::clock() - cpuBefore) / CLOCKS_PER_SEC / ranks());
            result["fresh_pages"].push_back(processUsage().ru_minflt - pagesBefore);
        }
        result["peak_bytes"] = session.peakBytes().front();
        result["reserved_bytes"] = session.peakReservedBytes().front();
        result["replayed_rounds"] = session.firstTrainer().executor().tapes().replayedRounds();
        session.run([&](Rank& rank, Trainer&) {
            if (rank.index() == 0) result["kept_bytes"] = rank.liveBytes();
        });
        result["resident_bytes"] = processUsage().ru_maxrss * 1024;
        return result;
    }

    /// The first rank's operations in one step: with their times, or on tensors without data.
    [[nodiscard]] Json operations(bool timed) const {
        Json log;
        const auto logStep = [&](Rank& rank, Trainer& trainer) {
            const auto step = [&] { trainer.step(batch(0), kLearningRate); };
            if (timed) step();
            if (rank.index() != 0) return step();
            log = logOperations(step);
        };
        if (!timed) {
            imagine(chooseStrategy(), logStep);
            return log;
        }
        Session session(ranksFor(m_request), chooseStrategy());
        session.load(m_trainee, kAdamW);
        session.run(logStep);
        return log;
    }

    [[nodiscard]] Json saveWeights() const {
        TensorMap weights;
        for (const std::string& name : m_component.weights->names()) weights[name] = m_component.weights->tensor(name);
        saveSafetensors(m_request.at("path").get<std::string>(), weights);
        return {{"tensors", weights.size()}};
    }

private:
    [[nodiscard]] int ranks() const { return m_request.at("ranks"); }
    [[nodiscard]] Batch batch(int step) const { return m_subject.batch(ranks(), typeFor(m_request), Random(step)); }

    /// Returns the peak of memory.
    std::int64_t imagine(const Strategy& strategy, const std::function<void(Rank&, Trainer&)>& work) const {
        constexpr int kAnyCardWithFp8 = 89;
        const ImaginedGpu card(m_request.at("device") == "cuda" ? kAnyCardWithFp8 : 0);
        Rank rank = Rank::imagine(ranks(), 1);
        const ChargeTo account(rank.memory);
        const at::NoGradGuard unrecorded;
        Trainer trainer(rank, m_trainee, strategy, kAdamW);
        work(rank, trainer);
        return rank.peakBytes();
    }

    /// As the planner would under a limit: as many blocks as fit are spared checkpointing.
    [[nodiscard]] Strategy chooseStrategy() const {
        Strategy strategy{.stage = ranks() > 1 ? 3 : 0};
        strategy.checkpointAll(m_request.at("lean") == true ? Checkpointing::Full : Checkpointing::Selective);
        // The measured peak also holds cuBLAS's workspace.
        const std::int64_t workspace = m_request.at("device") == "cuda" ? 64 << 20 : 0;
        const std::int64_t limit = m_request.value("limit_bytes", std::int64_t{0}) - workspace;
        const auto step = [&](Rank&, Trainer& trainer) { trainer.step(batch(0), 0); };
        if (limit > 0) strategy.selectiveBlocks = std::min(strategy.selectiveBlocks, countBlocks(m_subject.network));
        while (limit > 0 && strategy.selectiveBlocks > 0 && imagine(strategy, step) > limit) --strategy.selectiveBlocks;
        for (Strategy next = strategy; limit > 0 && next.plainBlocks < countBlocks(m_subject.network);
             strategy = next) {
            ++next.plainBlocks;
            if (imagine(next, step) > limit) break;
        }
        return strategy;
    }

    Json m_request;
    StepSubject m_subject;
    Component m_component;
    Trainee m_trainee;
};

/// The first rank's best of some large, square matrix products, while all ranks compute them.
Json measureMatmulRate(const Json& request) {
    double best = 0;
    RankPool(ranksFor(request)).run([&](Rank& rank) {
        const std::int64_t side = rank.device.is_cpu() ? 1536 : 8192;
        const Tensor matrix = Random(0).normal({side, side}).to(rank.device, typeFor(request));
        Tensor product = at::empty_like(matrix);
        for (int turn = 0; turn < 12; ++turn) {
            const Stopwatch watch;
            std::ignore = at::mm_out(product, matrix, matrix)[0][0].item();
            if (rank.index() == 0) best = std::max(best, 2 * std::pow(side, 3) / watch.seconds());
        }
    });
    const Machine machine = detectMachine();
    const std::string name = request.at("device") == "cpu" ? "" : machine.gpus.front().name;
    return {{"name", name}, {"flops_per_second", best}};
}

/// Wan 2.1 1.3B's transformer and VAE, and two layers of its text encoder.
Json writeFullSizeWan(const Json& request) {
    Json configs = wan::releasedConfigs({.variant = "2.1-T2V-1.3B"});
    configs[kTextEncoder].update({{"vocab_size", 256}, {"num_layers", 2}});
    wan::writeRandomWan(request.at("path").get<std::string>(), configs);
    return configs;
}

Json answer(const std::string& command, const Json& request) {
    if (command == "gpus") return {{"gpus", detectMachine().gpus.size()}};
    if (command == "random-wan") return writeFullSizeWan(request);
    if (command == "rate") return measureMatmulRate(request);
    if (command == "count") return Bench(request, false).operations(false);
    if (command == "profile") return Bench(request, true).operations(true);
    if (command == "save") return Bench(request, true).saveWeights();
    TORCH_CHECK(command == "time", "There is no command ", command);
    return Bench(request, true).time();
}

}  // namespace
}  // namespace danlu

int main(int argc, char** argv) {
    try {
        TORCH_CHECK(argc == 3, "Run this through tests/bench/compare.py");
        std::cout << danlu::answer(argv[1], danlu::Json::parse(argv[2])).dump() << '\n';
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
