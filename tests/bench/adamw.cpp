// Times AdamW on one core of the CPU, with its moments in fp32 and in 8 bits.

#include "train/optimizers/adamw.h"

#include <ATen/Parallel.h>
#include <fmt/format.h>

#include "nn/device.h"
#include "nn/random.h"

int main() {
    using namespace danlu;
    using enum StateBuffer::Format;
    // As many as a block of Wan 1.3B has, which no cache holds.
    constexpr std::int64_t kWeights = 44 << 20;
    constexpr int kTries = 7;
    at::set_num_threads(1);
    const Rank rank{at::kCPU, Communicator({}, 0), Communicator({}, 0), SideStream(at::kCPU), {}};
    const Tensor weights = Random(0).normal({kWeights});
    const Tensor gradient = Random(1).normal({kWeights});
    const auto nanoseconds = [&](StateBuffer::Format meanFormat, StateBuffer::Format varianceFormat) {
        const StateBuffer mean(rank, kWeights, meanFormat, false);
        const StateBuffer variance(rank, kWeights, varianceFormat, false);
        double least = std::numeric_limits<double>::infinity();
        for (int number = 1; number <= kTries; ++number) {
            const auto update = [&] { applyAdamW({{weights, gradient, &mean, &variance, number}}, 1e-5, 0.01, 1); };
            least = std::min(least, secondsFor(at::kCPU, update));
        }
        return least / kWeights * 1e9;
    };
    const double fp32 = nanoseconds(Fp32, Fp32);
    const double eightBit = nanoseconds(Signed8, Positive8);
    fmt::print("fp32: {:.2f} ns a weight\n8 bits: {:.2f} ns a weight, {:.2f} times as long\n", fp32, eightBit,
               eightBit / fp32);
}
