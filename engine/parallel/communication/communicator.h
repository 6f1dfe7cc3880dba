#pragma once

#include "parallel/communication/backend.h"

namespace danlu {

/// One rank's end of a group. The collectives are Backend's, each checked against what the other members are doing.
/// `subject` says what the data is, and must be the same on all members.
class Communicator {
public:
    /// Without a backend nothing is moved: for a group of one, and for planning.
    Communicator(RankRange group, int rank, Rendezvous* rendezvous = nullptr, std::unique_ptr<Backend> backend = {})
        : m_group(group), m_rank(rank), m_rendezvous(rendezvous), m_backend(std::move(backend)) {}

    [[nodiscard]] int member() const { return m_rank - m_group.first; }
    [[nodiscard]] int size() const { return m_group.size; }
    [[nodiscard]] Tensor ownSlice(const Tensor& buffer, const Shares& shares = {}) const {
        return sliceOf(buffer, member(), size(), shares);
    }
    [[nodiscard]] Extent ownExtent(std::int64_t elements, const Shares& shares) const {
        return extentOf(elements, member(), size(), shares);
    }
    /// The bytes that this rank has received so far.
    [[nodiscard]] std::int64_t traffic() const { return m_traffic; }

    void allGather(const std::string& subject, const std::vector<Tensor>& buffers, const Shares& shares = {});
    void reduceScatter(const std::string& subject, const std::vector<Tensor>& buffers, const Shares& shares = {});
    void allToAll(const std::string& subject, const Tensor& output, const Tensor& input);

private:
    void collective(std::string purpose, const std::vector<Tensor>& buffers, const Shares& shares,
                    const std::function<void()>& enqueue);

    RankRange m_group;
    int m_rank;
    Rendezvous* m_rendezvous;
    std::unique_ptr<Backend> m_backend;
    std::int64_t m_traffic = 0;
};

}  // namespace danlu
