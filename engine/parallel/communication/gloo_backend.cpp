#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "parallel/communication/backend.h"

namespace danlu {
namespace {

/// Every call waits until it is done, since the CPU has no streams.
class GlooBackend final : public Backend {
public:
    explicit GlooBackend(c10::intrusive_ptr<c10d::Backend> group) : m_group(std::move(group)) {}

    void allGather(const std::vector<Tensor>& buffers, const Shares& shares) override {
        if (!shares.empty()) return broadcastSlices(buffers, shares);
        for (const Tensor& buffer : buffers) {
            Tensor whole = buffer.view(at::kByte);
            Tensor own = ownSlice(whole).clone();
            m_group->_allgather_base(whole, own)->wait();
        }
    }

    void reduceScatter(const std::vector<Tensor>& buffers, const Shares& /*shares*/) override {
        // An all-reduce in place gives the own slice its sum without a second buffer.
        for (const Tensor& buffer : buffers) {
            std::vector<Tensor> summed{buffer};
            m_group->allreduce(summed)->wait();
        }
    }

    void allToAll(const Tensor& output, const Tensor& input) override {
        Tensor to = output;
        Tensor from = input;
        std::vector<std::int64_t> equalSlices;
        m_group->alltoall_base(to, from, equalSlices, equalSlices)->wait();
    }

private:
    void broadcastSlices(const std::vector<Tensor>& buffers, const Shares& shares) {
        for (const Tensor& buffer : buffers) {
            for (int owner = 0; owner < m_group->getSize(); ++owner) {
                std::vector<Tensor> slice{sliceOf(buffer, owner, m_group->getSize(), shares).view(at::kByte)};
                m_group->broadcast(slice, {.rootRank = owner})->wait();
            }
        }
    }

    [[nodiscard]] Tensor ownSlice(const Tensor& whole) const {
        return sliceOf(whole, m_group->getRank(), m_group->getSize());
    }

    c10::intrusive_ptr<c10d::Backend> m_group;
};

}  // namespace

BackendFactory glooBackend(RankRange group, const c10::intrusive_ptr<c10d::Store>& store, bool onLoopback) {
    return [=](int member, at::Device) {
        using Gloo = c10d::ProcessGroupGloo;
        const auto options = onLoopback ? Gloo::Options::create() : Gloo::Options::create_default();
        if (onLoopback) options->devices.push_back(Gloo::createDeviceForHostname("127.0.0.1"));
        return std::make_unique<GlooBackend>(c10::make_intrusive<Gloo>(store, member, group.size, options));
    };
}

}  // namespace danlu
