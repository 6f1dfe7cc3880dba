#include <algorithm>
#include <cstdlib>
#include <torch/csrc/distributed/c10d/HashStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include "parallel/communication/backend.h"

namespace danlu {
namespace {

/// With asyncOp off, LibTorch queues the collective on the current stream instead of on one of its own.
template <class Options>
Options onCurrentStream() {
    Options options;
    options.asyncOp = false;
    return options;
}

class NcclBackend final : public Backend {
public:
    NcclBackend(const c10::intrusive_ptr<c10d::Store>& store, const std::string& name, int member, int members,
                at::Device device)
        : m_member(member), m_members(members) {
        // Only members of the base class may be set: LibTorch may have been built with a smaller ncclConfig_t.
        auto options = c10d::ProcessGroupNCCL::Options::create();
        options->group_name = name;
        // The rank pool's watchdog acts first, and can say which rank is late.
        options->timeout = std::chrono::hours(24);
        m_group = c10::make_intrusive<c10d::ProcessGroupNCCL>(store, member, members, options);
        // Connecting allocates device memory, which must not happen while another collective waits.
        m_group->eagerConnectSingleDevice(device);
    }

    ~NcclBackend() override {
        try {
            // Unlike shutdown, this does not wait for peers, which may have failed.
            m_group->abort();
        } catch (const std::exception& error) {
            TORCH_WARN("NCCL did not close: ", error.what());
        }
    }

    void allGather(const std::vector<Tensor>& buffers, const Shares& shares) override {
        if (!shares.empty()) {
            return forEachSlice<c10d::BroadcastOptions>(buffers, shares, [&](const Tensor& slice, const auto& options) {
                std::vector<Tensor> bytes{slice.view(at::kByte)};
                m_group->broadcast(bytes, options);
            });
        }
        std::vector<Tensor> wholes;
        // As bytes, since NCCL knows fp8 only on the newest cards.
        std::ranges::transform(buffers, std::back_inserter(wholes),
                               [](const Tensor& buffer) { return buffer.view(at::kByte); });
        std::vector<Tensor> own = ownSlices(wholes);
        if (own.empty()) return;
        m_group->allgather_into_tensor_coalesced(wholes, own, onCurrentStream<c10d::AllgatherOptions>());
    }

    void reduceScatter(const std::vector<Tensor>& buffers, const Shares& shares) override {
        if (!shares.empty()) {
            return forEachSlice<c10d::ReduceOptions>(buffers, shares, [&](const Tensor& slice, const auto& options) {
                std::vector<Tensor> summed{slice};
                m_group->reduce(summed, options);
            });
        }
        std::vector<Tensor> wholes = buffers;
        std::vector<Tensor> own = ownSlices(wholes);
        if (own.empty()) return;
        m_group->reduce_scatter_tensor_coalesced(own, wholes, onCurrentStream<c10d::ReduceScatterOptions>());
    }

    void allToAll(const Tensor& output, const Tensor& input) override {
        Tensor to = output;
        Tensor from = input;
        std::vector<std::int64_t> equalSlices;
        m_group->alltoall_base(to, from, equalSlices, equalSlices, onCurrentStream<c10d::AllToAllOptions>());
    }

private:
    /// NCCL gathers and scatters only equal slices, so each unequal one gets a collective whose root is its owner.
    template <class Options>
    void forEachSlice(const std::vector<Tensor>& buffers, const Shares& shares,
                      const std::function<void(const Tensor&, const Options&)>& collective) const {
        auto options = onCurrentStream<Options>();
        for (const Tensor& buffer : buffers) {
            for (int owner = 0; owner < m_members; ++owner) {
                options.rootRank = owner;
                collective(sliceOf(buffer, owner, m_members, shares), options);
            }
        }
    }

    [[nodiscard]] std::vector<Tensor> ownSlices(std::vector<Tensor> buffers) const {
        for (Tensor& buffer : buffers) buffer = sliceOf(buffer, m_member, m_members);
        return buffers;
    }

    int m_member;
    int m_members;
    c10::intrusive_ptr<c10d::ProcessGroupNCCL> m_group;
};

}  // namespace

BackendFactory ncclBackend(RankRange group) {
    // All ranks are in this process, so NCCL's bootstrap sockets have no business on other interfaces.
    ::setenv("NCCL_SOCKET_IFNAME", "lo", /*replace=*/0);
    return ncclBackend(group, c10::make_intrusive<c10d::HashStore>());
}

BackendFactory ncclBackend(RankRange group, const c10::intrusive_ptr<c10d::Store>& store) {
    static std::atomic<int> groups;
    return [store, name = "danlu-" + std::to_string(++groups), group](int member, at::Device device) {
        return std::make_unique<NcclBackend>(store, name, member, group.size, device);
    };
}

}  // namespace danlu
