#include "parallel/kernel_check.h"

#include "nn/kernels/check.h"

namespace danlu {

std::vector<Message> checkKernels(RankPool& pool) {
    std::vector<std::optional<Message>> byRank(pool.size());
    pool.run([&](Rank& rank) {
        if (kernels::awaitsCheck(rank.device)) {
            byRank[rank.index() - pool.firstRank()] = kernels::checkKernels(rank.device);
        }
    });
    std::vector<Message> warnings;
    for (const std::optional<Message>& warning : byRank) {
        if (warning) warnings.push_back(*warning);
    }
    return warnings;
}

}  // namespace danlu
