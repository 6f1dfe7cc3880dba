#pragma once

#include <span>

#include "parallel/executor.h"
#include "train/optimizers/state_buffer.h"

namespace danlu {

/// The name of the fp32 master weights among a shard's state.
inline constexpr const char* kMasterWeights = "weights";

/// One number that an optimizer keeps for every trained weight.
struct StateSpec {
    /// Checkpoints store it as "<name>.<parameter>".
    std::string name;
    StateBuffer::Format format = StateBuffer::Format::Fp32;
    /// Otherwise it starts at zero. A copy of the weights is fp32.
    bool startsAsWeights = false;
};

/// This rank's part of the state of one trainable segment.
struct StateShard {
    int group = 0;
    int index = 0;
    const Segment* segment = nullptr;
    /// Where this rank's elements begin in the segment.
    std::int64_t offset = 0;
    /// An expert that had no sample is not updated, so shards count for themselves.
    std::int64_t updates = 0;
    /// kMasterWeights, and a buffer for each StateSpec.
    std::map<std::string, StateBuffer> state;
};

/// Shards, each with its flat fp32 gradient on the same device.
struct ShardGradients {
    std::vector<StateShard*> shards;
    std::vector<Tensor> gradients;
    /// What the gradients must still be multiplied by.
    double scale = 1;
};

/// Keeps the master weights and an optimizer's state, sharded and perhaps offloaded, and brings the gradients to them.
/// It does not know what the state means.
class ShardedState {
public:
    /// It may be called several times in one pass, with some of the shards each time.
    using Visit = std::function<void(const ShardGradients& some)>;

    ShardedState(Rank& rank, Executor& executor, std::span<const StateSpec> specs, const Strategy& strategy,
                 const ValueSource& source);

    /// The shards that the executor has gradients for. Call it once in a step, and hand the result to the passes.
    [[nodiscard]] ShardGradients takeGradients(double scale);
    /// A pass that leaves the master weights and the gradients as they are.
    void read(const ShardGradients& all, const Visit& visit);
    /// Visits the shards that are not among `all`, on the host if they are offloaded.
    void readIdle(const ShardGradients& all, const std::function<void(const StateShard&)>& visit);
    /// A pass that changes the master weights, and then gives them to the network. A collective.
    void update(const ShardGradients& all, const Visit& visit);

    std::vector<StateShard>& shards() { return m_shards; }
    [[nodiscard]] const StateShard& largestShard() const;
    /// False if every rank has all of the state.
    [[nodiscard]] bool isSharded() const { return m_isSharded; }
    [[nodiscard]] bool isOffloaded() const { return m_offloaded; }
    /// One kind of a shard's state for the whole segment, in fp32. A collective.
    [[nodiscard]] Tensor gather(const StateShard& shard, const std::string& kind) const;
    /// Gives the network the master weights after they were set from outside. A collective.
    void publishAll();

private:
    /// While the CPU visits one shard, the next one's gradient comes down and the last one's weights go up.
    void visitOffloaded(const ShardGradients& all, const Visit& visit, bool publishes);
    void publish(const StateShard& shard) const;

    Rank* m_rank;
    Executor* m_executor;
    bool m_isSharded;
    bool m_offloaded;
    Shares m_shares;
    std::vector<StateShard> m_shards;
    /// In RAM. Shards take turns in them, first with their gradient and then with their new weights.
    std::array<Tensor, 2> m_staging;
};

}  // namespace danlu
