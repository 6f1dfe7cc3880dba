// Drives the rank pool through collectives, mismatches and failures, for ThreadSanitizer to watch.

#include <iostream>

#include "parallel/ranks/rank_pool.h"

namespace danlu {
namespace {

constexpr int kRanks = 4;
constexpr int kTasks = 600;

/// Plain loops, because the sanitizer does not see what LibTorch's own code reads and writes.
void communicate(Rank& rank, int task) {
    rank.setActivity("task " + std::to_string(task));
    const Tensor buffer = rank.allocate(kRanks, at::kFloat);
    const std::span values(buffer.data_ptr<float>(), kRanks);
    std::ranges::fill(values, static_cast<float>(rank.index()));
    rank.world.reduceScatter("sums", {buffer});
    if (task % 7 == 0 && rank.index() == task % kRanks) throw std::runtime_error("injected");
    rank.world.allGather(task % 11 == 0 && rank.index() == 1 ? "something else" : "sums", {buffer});
    rank.sequence.allToAll("tokens", at::empty_like(buffer), buffer);
    for (const float value : values) TORCH_CHECK(value == 0 + 1 + 2 + 3);
}

int countSurprises() {
    RankPool pool({.devices = std::vector<at::Device>(kRanks, at::kCPU), .sequence = 2});
    int surprises = 0;
    for (int task = 1; task <= kTasks; ++task) {
        bool failed = false;
        try {
            pool.run([task](Rank& rank) { communicate(rank, task); });
        } catch (const Error&) {
            failed = true;
        }
        if (failed != (task % 7 == 0 || task % 11 == 0)) ++surprises;
    }
    return surprises;
}

}  // namespace
}  // namespace danlu

int main() {
    const int surprises = danlu::countSurprises();
    std::cout << surprises << " of " << danlu::kTasks << " tasks ended otherwise than they should\n";
    return surprises == 0 ? 0 : 1;
}
