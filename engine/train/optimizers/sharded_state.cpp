#include "train/optimizers/sharded_state.h"

#include <algorithm>

#include "parallel/profiling/timeline.h"

namespace danlu {

ShardedState::ShardedState(Rank& rank, Executor& executor, std::span<const StateSpec> specs, const Strategy& strategy,
                           const ValueSource& source)
    : m_rank(&rank),
      m_executor(&executor),
      m_isSharded(strategy.stage > 0),
      m_offloaded(strategy.offloadOptimizer),
      m_shares(strategy.shards) {
    const bool weightsOffloaded = strategy.offloadWeights && strategy.stage == 3;
    std::int64_t largest = 0;
    for (int group = 0; group < std::ssize(executor.groups()); ++group) {
        const std::vector<Segment>& segments = executor.groups()[group].segments;
        for (int index = 0; index < std::ssize(segments); ++index) {
            const Segment& segment = segments[index];
            if (!segment.trainable) continue;
            const Tensor weights = executor.weights().updatedPart(group, index);
            const std::int64_t elements = weights.numel();
            largest = std::max(largest, elements);
            StateShard shard{group, index, &segment,
                             m_isSharded ? rank.world.ownExtent(segment.elements, m_shares).offset : 0};
            const auto add = [&](const StateSpec& spec) {
                const StateBuffer& buffer =
                    shard.state.try_emplace(spec.name, rank, elements, spec.format, m_offloaded).first->second;
                if (spec.startsAsWeights) rank.onHost([&] { segment.fill(buffer.data(), shard.offset, source); });
            };
            if (segment.type == at::kFloat && weightsOffloaded == m_offloaded) {
                shard.state.try_emplace(kMasterWeights, weights);
            } else {
                add({.name = kMasterWeights, .startsAsWeights = true});
            }
            std::ranges::for_each(specs, add);
            m_shards.push_back(std::move(shard));
        }
    }
    if (!m_offloaded) return;
    for (Tensor& staging : m_staging) staging = rank.allocate(largest, at::kFloat, true);
}

ShardGradients ShardedState::takeGradients(double scale) {
    ShardGradients all{.scale = m_offloaded ? 1 : scale};
    for (StateShard& shard : m_shards) {
        if (!m_executor->gradients().wasUsed(shard.group)) continue;
        all.shards.push_back(&shard);
        all.gradients.push_back(m_executor->gradients().updatedPart(shard.group, shard.index));
        // The device scales them faster than the CPU would.
        if (m_offloaded) all.gradients.back().mul_(scale);
    }
    return all;
}

void ShardedState::read(const ShardGradients& all, const Visit& visit) {
    Timeline::mark(Activity::Compute, "measure gradients", [&] {
        if (all.shards.empty()) return;
        m_offloaded ? visitOffloaded(all, visit, false) : visit(all);
    });
}

void ShardedState::readIdle(const ShardGradients& all, const std::function<void(const StateShard&)>& visit) {
    for (const StateShard& shard : m_shards) {
        if (std::ranges::count(all.shards, &shard) > 0) continue;
        m_offloaded ? m_rank->onHost([&] { visit(shard); }) : visit(shard);
    }
}

void ShardedState::update(const ShardGradients& all, const Visit& visit) {
    Timeline::mark(Activity::Compute, "update", [&] {
        if (all.shards.empty()) return;
        if (m_offloaded) return visitOffloaded(all, visit, true);
        visit(all);
        for (const StateShard* shard : all.shards) publish(*shard);
    });
    m_executor->weights().publishUpdates();
}

void ShardedState::visitOffloaded(const ShardGradients& all, const Visit& visit, bool publishes) {
    const auto staged = [&](std::size_t i, at::ScalarType type) {
        return m_staging.at(i % 2).view(type).narrow(0, 0, all.gradients[i].numel());
    };
    // The side stream keeps its order, so a buffer's weights have gone up before the next gradient arrives in it.
    const auto copy = [&](const Tensor& to, const Tensor& from) {
        return m_rank->side.run([&] { to.copy_(from, /*non_blocking=*/true); });
    };
    Fence next = copy(staged(0, at::kFloat), all.gradients.front());
    for (std::size_t i = 0; i < all.shards.size(); ++i) {
        StateShard& shard = *all.shards[i];
        const Fence arrived = next;
        if (i + 1 < all.shards.size()) next = copy(staged(i + 1, at::kFloat), all.gradients[i + 1]);
        arrived.waitOnHost();
        m_rank->onHost([&] { visit({{&shard}, {staged(i, at::kFloat)}, all.scale}); });
        if (!publishes) continue;

        const Tensor master = shard.state.at(kMasterWeights).load();
        const Tensor weights = m_executor->weights().updatedPart(shard.group, shard.index);
        if (weights.device() == master.device()) {
            publish(shard);
        } else {
            // Rounded here, since a copy that converts would take room on the device.
            std::ignore = copy(weights, staged(i, weights.scalar_type()).copy_(master));
        }
    }
    m_rank->side.run([] {}).wait(m_rank->device);
}

void ShardedState::publish(const StateShard& shard) const {
    m_executor->weights().update(shard.group, shard.index, shard.state.at(kMasterWeights).load());
}

void ShardedState::publishAll() {
    for (const StateShard& shard : m_shards) publish(shard);
    m_executor->weights().publishUpdates();
}

const StateShard& ShardedState::largestShard() const {
    return *std::ranges::max_element(m_shards, {}, [](const StateShard& shard) { return shard.segment->elements; });
}

Tensor ShardedState::gather(const StateShard& shard, const std::string& kind) const {
    Tensor own;
    const auto load = [&] { own = shard.state.at(kind).load(); };
    m_offloaded ? m_rank->onHost(load) : load();
    if (own.numel() == shard.segment->elements) return own;
    Tensor whole = m_rank->allocate(shard.segment->elements, at::kFloat);
    m_rank->world.ownSlice(whole, m_shares).copy_(own);
    m_rank->side.run([&] { m_rank->world.allGather(kind, {whole}, m_shares); }).wait(m_rank->device);
    return whole;
}

}  // namespace danlu
