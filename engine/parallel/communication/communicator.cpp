#include "parallel/communication/communicator.h"

#include "parallel/profiling/timeline.h"

namespace danlu {

void Communicator::allGather(const std::string& subject, const std::vector<Tensor>& buffers) {
    collective("all-gather " + subject, buffers, [&] { m_backend->allGather(buffers); });
}

void Communicator::reduceScatter(const std::string& subject, const std::vector<Tensor>& buffers) {
    collective("reduce-scatter " + subject, buffers, [&] { m_backend->reduceScatter(buffers); });
}

void Communicator::allToAll(const std::string& subject, const Tensor& output, const Tensor& input) {
    collective("all-to-all " + subject, {input}, [&] { m_backend->allToAll(output.view(-1), input.view(-1)); });
}

void Communicator::collective(std::string purpose, const std::vector<Tensor>& buffers,
                              const std::function<void()>& enqueue) {
    for (const Tensor& buffer : buffers) {
        TORCH_CHECK(buffer.size(0) % size() == 0, purpose, ": ", buffer.sizes(), " has no ", size(), " equal slices");
        purpose += c10::str(" ", buffer.scalar_type(), buffer.sizes());
        m_traffic += static_cast<std::int64_t>(buffer.nbytes()) / size() * (size() - 1);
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
