#include "parallel/communication/communicator.h"

#include <algorithm>

#include "parallel/profiling/timeline.h"

namespace danlu {

void Communicator::allGather(const std::string& subject, const std::vector<Tensor>& buffers, const Shares& shares) {
    collective("all-gather " + subject, buffers, shares, [&] { m_backend->allGather(buffers, shares); });
}

void Communicator::reduceScatter(const std::string& subject, const std::vector<Tensor>& buffers, const Shares& shares) {
    collective("reduce-scatter " + subject, buffers, shares, [&] { m_backend->reduceScatter(buffers, shares); });
}

void Communicator::allToAll(const std::string& subject, const Tensor& output, const Tensor& input) {
    collective("all-to-all " + subject, {input}, {}, [&] { m_backend->allToAll(output.view(-1), input.view(-1)); });
}

void Communicator::collective(std::string purpose, const std::vector<Tensor>& buffers, const Shares& shares,
                              const std::function<void()>& enqueue) {
    TORCH_CHECK(shares.empty() || std::ssize(shares) == size(), purpose, ": not one share for each member");
    if (!shares.empty()) purpose += c10::str(" in shares ", c10::Join(":", shares));
    for (const Tensor& buffer : buffers) {
        const std::int64_t grain = shares.empty() ? size() : size() * kShardBlock;
        TORCH_CHECK(buffer.size(0) % grain == 0, purpose, ": ", buffer.sizes(), " has no ", size(), " equal slices");
        purpose += c10::str(" ", buffer.scalar_type(), buffer.sizes());
        const std::int64_t rows = buffer.size(0);
        const std::int64_t rowBytes = static_cast<std::int64_t>(buffer.nbytes()) / std::max<std::int64_t>(rows, 1);
        m_traffic += rowBytes * (rows - ownExtent(rows, shares).elements);
    }
    if (m_rendezvous == nullptr) return;
    Timeline::mark(Activity::Communication, purpose, [&] { m_rendezvous->meet(m_rank, m_group, purpose); });
    if (!m_backend) return;
    enqueue();
    // A device allocation on one thread can block another thread's launch while NCCL waits for that launch. After this
    // second meeting all launches are done, and ranks may allocate again.
    m_rendezvous->meet(m_rank, m_group, purpose);
}

}  // namespace danlu
