#include "train/rank_sums.h"

namespace danlu {
namespace {

Tensor readOnHost(const Tensor& table) {
    // The planner's step has no numbers to read.
    if (table.is_meta()) return at::zeros(table.sizes(), at::kDouble);
    if (table.is_cpu()) return table;
    // A copy to pageable memory would wait inside the driver, where it can hold up other ranks' calls.
    Tensor pinned = at::empty(table.sizes(), at::dtype(at::kDouble).pinned_memory(true));
    pinned.copy_(table, /*non_blocking=*/true);
    Fence::here(table.device()).waitOnHost();
    return pinned;
}

}  // namespace

Tensor sumOverRanks(Rank& rank, const std::string& purpose, const Tensor& table) {
    rank.side.run([&] { rank.world.allGather(purpose, {table.view(-1)}); }).wait(rank.device);
    return readOnHost(table).sum(0);
}

}  // namespace danlu
