#pragma once

#include <memory>

#include "nn/unit.h"
#include "parallel/communication/rendezvous.h"
#include "parallel/shares.h"

namespace c10d {
class Store;
}

namespace danlu {

/// Moves data between the members of one group. Each call is queued on the caller's current stream. Buffers are flat,
/// and consist of one slice per member, as extentOf cuts them.
class Backend {
public:
    Backend() = default;
    virtual ~Backend() = default;
    Backend(const Backend&) = delete;
    Backend& operator=(const Backend&) = delete;

    /// Fills every slice with that of the member who owns it.
    virtual void allGather(const std::vector<Tensor>& buffers, const Shares& shares) = 0;
    /// Replaces the caller's own slice with the sum of that slice over all members.
    virtual void reduceScatter(const std::vector<Tensor>& buffers, const Shares& shares) = 0;
    /// Slice i of `output` becomes the caller's slice of member i's `input`. These slices are equal.
    virtual void allToAll(const Tensor& output, const Tensor& input) = 0;
};

inline Tensor sliceOf(const Tensor& buffer, int member, int members, const Shares& shares = {}) {
    const auto [offset, elements] = extentOf(buffer.size(0), member, members, shares);
    return buffer.narrow(0, offset, elements);
}

/// Makes one member's end of a group. It is called on that member's thread.
using BackendFactory = std::function<std::unique_ptr<Backend>(int member, at::Device device)>;

/// Copies between the rank threads' tensors: for CPU ranks, and for GPUs on which NCCL does not work.
BackendFactory directBackend(Rendezvous& rendezvous, RankRange group);
/// For threads of this process.
BackendFactory ncclBackend(RankRange group);

/// For processes, which find each other in `store`. No other group may use the same keys there.
BackendFactory ncclBackend(RankRange group, const c10::intrusive_ptr<c10d::Store>& store);
BackendFactory glooBackend(RankRange group, const c10::intrusive_ptr<c10d::Store>& store, bool onLoopback);

}  // namespace danlu
