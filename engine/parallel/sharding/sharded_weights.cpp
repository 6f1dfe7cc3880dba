#include "parallel/sharding/sharded_weights.h"

#include <algorithm>

namespace danlu {
namespace {

std::int64_t bytesOf(const Segment& segment) {
    return segment.elements * static_cast<std::int64_t>(c10::elementSize(segment.type));
}

}  // namespace

std::vector<int> groupsOf(const std::vector<WeightGroup>& groups, int unit) {
    std::vector<int> found;
    for (int group = 0; group < std::ssize(groups); ++group) {
        if (std::ranges::count(groups[group].units, unit) > 0) found.push_back(group);
    }
    return found;
}

ShardedWeights::ShardedWeights(Rank& rank, const std::vector<WeightGroup>& groups, const Strategy& strategy,
                               const ValueSource& source)
    : m_rank(&rank), m_groups(&groups), m_stage(strategy.stage), m_shares(strategy.shards), m_stored(groups.size()) {
    std::map<int, std::int64_t> slotBytes;
    for (int group = 0; group < std::ssize(groups); ++group) {
        std::int64_t gatheredBytes = 0;
        for (const Segment& segment : groups[group].segments) {
            // Offloaded frozen weights are sharded at every stage, so that RAM holds one copy between all ranks.
            const bool isShard = strategy.stage == 3 || (strategy.offloadWeights && !segment.trainable);
            const Extent own = isShard ? rank.world.ownExtent(segment.elements, m_shares) : Extent{0, segment.elements};
            const Tensor data = rank.allocate(own.elements, segment.type, isShard && strategy.offloadWeights);
            rank.onHost([&] { segment.fill(data, own.offset, source, rank.device); });
            m_stored[group].push_back({data, isShard});
            if (isShard) gatheredBytes += bytesOf(segment);
        }
        for (const int position : {0, 1}) {
            std::int64_t& bytes = slotBytes[slotNumber(groups, group, position)];
            bytes = std::max(bytes, gatheredBytes);
        }
        rank.setActivity(groups[group].name);
    }
    for (const auto& [number, bytes] : slotBytes) m_slots[number].bytes = rank.allocate(bytes, at::kByte);
}

ShardedWeights::Slot& ShardedWeights::slotFor(int group, int position) {
    return m_slots.at(slotNumber(*m_groups, group, position));
}

std::vector<Tensor> ShardedWeights::wholeSegments(int group, int position) {
    std::vector<Tensor> wholes;
    std::int64_t offset = 0;
    for (const Segment& segment : (*m_groups)[group].segments) {
        const Stored& stored = m_stored[group][wholes.size()];
        if (!stored.isShard) {
            wholes.push_back(stored.data);
            continue;
        }
        wholes.push_back(slotFor(group, position).bytes.narrow(0, offset, bytesOf(segment)).view(segment.type));
        offset += bytesOf(segment);
    }
    return wholes;
}

void ShardedWeights::prefetch(int unit, int position) {
    for (const int group : groupsOf(*m_groups, unit)) {
        Slot& slot = slotFor(group, position);
        if (slot.group == group || std::ranges::none_of(m_stored[group], &Stored::isShard)) continue;
        const std::vector<Tensor> wholes = wholeSegments(group, position);
        slot.group = -1;
        slot.filled = m_rank->side.run([&] {
            std::vector<Tensor> gathered;
            for (std::size_t i = 0; i < wholes.size(); ++i) {
                if (!m_stored[group][i].isShard) continue;
                m_rank->world.ownSlice(wholes[i], m_shares).copy_(m_stored[group][i].data, /*non_blocking=*/true);
                gathered.push_back(wholes[i]);
            }
            m_rank->world.allGather("weights with " + (*m_groups)[group].name, gathered, m_shares);
        });
        slot.group = group;
    }
}

void ShardedWeights::await(int unit, int position) {
    prefetch(unit, position);
    for (const int group : groupsOf(*m_groups, unit)) slotFor(group, position).filled.wait(m_rank->device);
}

TensorMap ShardedWeights::views(int unit, int position) {
    TensorMap weights;
    for (const int group : groupsOf(*m_groups, unit)) {
        const std::vector<Tensor> wholes = wholeSegments(group, position);
        for (std::size_t i = 0; i < wholes.size(); ++i) {
            const Segment& segment = (*m_groups)[group].segments[i];
            TensorMap own;
            segment.addViews(wholes[i], own);
            // With a version counter of its own, a view does not object to its slot being refilled.
            for (const auto& [name, view] : own) weights[name] = view.variable_data().requires_grad_(segment.trainable);
        }
    }
    return weights;
}

Tensor ShardedWeights::updatedPart(int group, int segment) {
    const Stored& stored = m_stored[group][segment];
    return m_stage == 0 || stored.isShard ? stored.data : m_rank->world.ownSlice(stored.data, m_shares);
}

void ShardedWeights::update(int group, int segment, const Tensor& values) {
    const Tensor part = updatedPart(group, segment);
    if (values.is_alias_of(part)) return;
    if (!part.is_cpu() || values.is_cpu()) {
        part.copy_(values);
        return;
    }
    // A copy that converts would go through pageable memory and make the host wait, so the group's slot takes the
    // rounded values first.
    slotFor(group, 0).group = -1;
    const Tensor rounded = m_rank->world.ownSlice(wholeSegments(group, 0)[segment], m_shares);
    m_downloaded = m_rank->side.run([&] { part.copy_(rounded.copy_(values), /*non_blocking=*/true); });
}

void ShardedWeights::refillFrozen(const UnitParameters& parameters, const ValueSource& source) {
    const std::vector<WeightGroup> groups = layOut(parameters, m_rank->world.size());
    TORCH_CHECK(groups.size() == m_stored.size());
    // A copy out of RAM may still be reading them.
    for (const auto& [number, slot] : m_slots) slot.filled.waitOnHost();
    forgetGathered();
    for (std::size_t group = 0; group < groups.size(); ++group) {
        for (std::size_t i = 0; i < groups[group].segments.size(); ++i) {
            const Segment& segment = groups[group].segments[i];
            const Stored& stored = m_stored[group].at(i);
            if (segment.trainable) continue;
            const std::int64_t offset = stored.isShard ? m_rank->world.ownExtent(segment.elements, m_shares).offset : 0;
            m_rank->onHost([&] { segment.fill(stored.data, offset, source, m_rank->device); });
        }
        m_rank->setActivity(groups[group].name);
    }
}

void ShardedWeights::forgetGathered() {
    for (auto& [number, slot] : m_slots) slot.group = -1;
}

void ShardedWeights::publishUpdates() {
    std::exchange(m_downloaded, {}).wait(m_rank->device);
    forgetGathered();
    if (m_stage == 0 || m_stage == 3) return;
    std::vector<Tensor> trained;
    for (std::size_t group = 0; group < m_stored.size(); ++group) {
        for (std::size_t i = 0; i < m_stored[group].size(); ++i) {
            if ((*m_groups)[group].segments[i].trainable) trained.push_back(m_stored[group][i].data);
        }
    }
    m_rank->side.run([&] { m_rank->world.allGather("updated weights", trained, m_shares); }).wait(m_rank->device);
}

}  // namespace danlu
