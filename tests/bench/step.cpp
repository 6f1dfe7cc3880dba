// Times Danlu's training step at the shape of peer_step.py, one thread per rank. compare.py runs the two side by side.

#include <algorithm>
#include <chrono>
#include <iostream>

#include "models/wan/objective.h"
#include "plan/strategies.h"
#include "runner/synthetic.h"

namespace danlu {
namespace {

constexpr int kLoraRank = 32;
constexpr int kTextRows = 64;
constexpr Bucket kLatents{5, 32, 48};

Json timeSteps(const std::map<std::string, std::string>& options) {
    const auto config = wan::DitConfig::parse(
        {{"num_attention_heads", 3}, {"ffn_dim", 2240}, {"num_layers", 6}, {"text_dim", 512}, {"freq_dim", 256}});
    const int ranks = std::stoi(options.at("--ranks"));
    const ParallelSettings settings{.stage = std::stoi(options.at("--stage")),
                                    .checkpointing = options.at("--checkpointing"),
                                    .offload = std::vector<std::string>(),
                                    .sequence = 1,
                                    .microBatch = 1};
    const Component network = withRandomWeights(wan::dit(config), Random(0));
    Session session({.devices = std::vector<at::Device>(ranks, at::kCPU)},
                    allowedStrategies(settings, ranks, static_cast<int>(config.blocks), ranks).front());
    session.load(syntheticTrainee(network, flowLoss(), {}, options.at("--method") == "lora" ? kLoraRank : 0),
                 {.weightDecay = 0.01});

    std::vector<double> seconds;
    for (int step = 0; step <= std::stoi(options.at("--steps")); ++step) {
        const Batch batch =
            syntheticWanBatch(config, std::vector(ranks, kLatents), kTextRows, at::kFloat, Random(step));
        const auto begin = std::chrono::steady_clock::now();
        session.step(batch, 1e-4);
        // The first step warms up.
        if (step > 0)
            seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count());
    }
    std::ranges::sort(seconds);
    return {{"step_seconds", seconds.at(seconds.size() / 2)}, {"peak_bytes", std::ranges::max(session.peakBytes())}};
}

}  // namespace
}  // namespace danlu

int main(int argc, char** argv) {
    try {
        std::map<std::string, std::string> options{{"--ranks", "1"},
                                                   {"--method", "lora"},
                                                   {"--checkpointing", "selective"},
                                                   {"--stage", "0"},
                                                   {"--steps", "5"}};
        for (int i = 1; i + 1 < argc; i += 2) options.at(argv[i]) = argv[i + 1];
        std::cout << danlu::timeSteps(options).dump() << '\n';
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
