#include <c10/cuda/CUDAStream.h>

#include "parallel/communication/backend.h"
#include "parallel/streams.h"

namespace danlu {
namespace {

/// What one member shows to the others during a collective.
struct Offer {
    std::vector<Tensor> buffers;
    Fence filled;
    Fence doneReading;
};

void copyFromPeer(const Tensor& to, const Tensor& from) {
    if (!to.is_cuda()) {
        to.copy_(from, /*non_blocking=*/true);
        return;
    }
    // copy_ would switch peer-to-peer access on, and this backend serves the boards on which that corrupts data.
    C10_CUDA_CHECK(cudaMemcpyPeerAsync(to.data_ptr(), to.get_device(), from.const_data_ptr(), from.get_device(),
                                       to.nbytes(), c10::cuda::getCurrentCUDAStream(to.get_device())));
}

class DirectBackend final : public Backend {
public:
    DirectBackend(std::shared_ptr<std::vector<Offer>> offers, Rendezvous& rendezvous, RankRange group, int member,
                  at::Device device)
        : m_offers(std::move(offers)), m_rendezvous(&rendezvous), m_group(group), m_member(member), m_device(device) {}

    void allGather(const std::vector<Tensor>& buffers, const Shares& shares) override {
        readFromPeers(buffers, [&](int peer, std::size_t i, const Tensor& theirs) {
            copyFromPeer(slice(buffers[i], peer, shares), slice(theirs, peer, shares));
        });
    }

    void reduceScatter(const std::vector<Tensor>& buffers, const Shares& shares) override {
        readFromPeers(buffers, [&](int /*peer*/, std::size_t i, const Tensor& theirs) {
            addFromPeer(slice(buffers[i], m_member, shares), slice(theirs, m_member, shares));
        });
    }

    void allToAll(const Tensor& output, const Tensor& input) override {
        slice(output, m_member).copy_(slice(input, m_member));
        readFromPeers({input}, [&](int peer, std::size_t /*i*/, const Tensor& theirs) {
            copyFromPeer(slice(output, peer), slice(theirs, m_member));
        });
    }

private:
    [[nodiscard]] Tensor slice(const Tensor& buffer, int member, const Shares& shares = {}) const {
        return sliceOf(buffer, member, m_group.size, shares);
    }

    void addFromPeer(const Tensor& sum, const Tensor& theirs) const {
        if (theirs.device() == m_device) {
            sum.add_(theirs);
            return;
        }
        // In pieces, since the plan has no room for a copy of the whole, which NCCL would not need.
        constexpr std::int64_t kPieces = 8;
        const std::vector<Tensor> sums = sum.chunk(kPieces);
        const std::vector<Tensor> pieces = theirs.chunk(kPieces);
        const Tensor staging = at::empty_like(sums.front());
        for (std::size_t i = 0; i < pieces.size(); ++i) {
            const Tensor copy = staging.narrow(0, 0, pieces[i].size(0));
            copyFromPeer(copy, pieces[i]);
            sums[i].add_(copy);
        }
    }

    /// Peers are read in a fixed order, so sums are the same in every run.
    void readFromPeers(const std::vector<Tensor>& buffers,
                       const std::function<void(int peer, std::size_t index, const Tensor& theirs)>& read) {
        std::vector<Offer>& offers = *m_offers;
        Offer& own = offers[m_member];
        own.buffers = buffers;
        own.filled = Fence::here(m_device);
        m_rendezvous->meet(m_group.first + m_member, m_group, "direct copies: offer");
        for (int distance = 1; distance < m_group.size; ++distance) {
            const int peer = (m_member + distance) % m_group.size;
            offers[peer].filled.wait(m_device);
            for (std::size_t i = 0; i < buffers.size(); ++i) read(peer, i, offers[peer].buffers[i]);
        }
        own.doneReading = Fence::here(m_device);
        m_rendezvous->meet(m_group.first + m_member, m_group, "direct copies: done");
        // This member's buffers may be overwritten only when every peer has read them.
        for (const Offer& offer : offers) offer.doneReading.wait(m_device);
        own.buffers.clear();
    }

    std::shared_ptr<std::vector<Offer>> m_offers;
    Rendezvous* m_rendezvous;
    RankRange m_group;
    int m_member;
    at::Device m_device;
};

}  // namespace

BackendFactory directBackend(Rendezvous& rendezvous, RankRange group) {
    return
        [offers = std::make_shared<std::vector<Offer>>(group.size), &rendezvous, group](int member, at::Device device) {
            return std::make_unique<DirectBackend>(offers, rendezvous, group, member, device);
        };
}

}  // namespace danlu
