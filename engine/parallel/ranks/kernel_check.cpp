#include "parallel/ranks/kernel_check.h"

#include "nn/attention/choice.h"
#include "nn/kernels/check.h"

namespace danlu {

std::vector<Message> checkKernels(RankPool& pool) {
    std::vector<std::optional<Message>> byRank(2 * pool.size());
    pool.run([&](Rank& rank) {
        if (!rank.leadsDevice || !kernels::awaitsCheck(rank.device)) return;
        const int local = rank.index() - pool.firstRank();
        byRank[2 * local] = chooseAttentionKernels(rank.device, attentionKernelsOf(rank.device));
        byRank[2 * local + 1] = kernels::checkKernels(rank.device);
    });
    Json own = Json::array();
    for (const std::optional<Message>& warning : byRank) {
        if (warning) own.push_back(*warning);
    }
    // Under a launcher only the leader has a log.
    std::vector<Message> warnings;
    for (const Json& theirs : pool.processes().exchange("kernels", own))
        warnings.insert(warnings.end(), theirs.begin(), theirs.end());
    return warnings;
}

}  // namespace danlu
