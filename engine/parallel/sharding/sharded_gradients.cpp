#include "parallel/sharding/sharded_gradients.h"

#include <algorithm>

namespace danlu {
namespace {

std::vector<Tensor> definedOf(std::vector<Tensor> tensors) {
    std::erase_if(tensors, [](const Tensor& tensor) { return !tensor.defined(); });
    return tensors;
}

/// Joining copies, so it is held to a small part of the group. That takes in a LoRA's gradients, but not a whole
/// block's.
std::int64_t longestRunIn(const WeightGroup& group) {
    constexpr std::int64_t kRunsInGroup = 16;
    std::int64_t elements = 0;
    for (const Segment& segment : group.segments) elements += segment.elements;
    return elements / kRunsInGroup;
}

/// Adds a segment's gradients to `whole`. Small ones that follow each other there are joined first, since a launch for
/// each would take longer than the copy.
void addToSegment(const Tensor& whole, const Segment& segment, const TensorMap& gradients, std::int64_t longestRun) {
    constexpr std::int64_t kMostJoinedElements = 1 << 20;
    std::vector<Tensor> run;
    std::int64_t begin = 0;
    std::int64_t end = 0;
    const auto addRun = [&] {
        if (run.empty()) return;
        const Tensor joined = run.size() == 1 ? run.front() : at::cat(run);
        whole.narrow(0, begin, end - begin).add_(joined);
        run.clear();
    };
    for (const auto& [parameter, offset] : segment.entries) {
        const auto found = gradients.find(parameter.name);
        if (found == gradients.end()) continue;
        const Tensor& gradient = found->second;
        if (gradient.numel() > kMostJoinedElements || !gradient.is_contiguous()) {
            whole.narrow(0, offset, parameter.elements()).view(parameter.shape).add_(gradient);
            continue;
        }
        if (offset != end || offset + gradient.numel() - begin > longestRun) addRun();
        if (!run.empty() && gradient.scalar_type() != run.front().scalar_type()) addRun();
        if (run.empty()) begin = offset;
        run.push_back(gradient.view(-1));
        end = offset + gradient.numel();
    }
    addRun();
}

}  // namespace

ShardedGradients::ShardedGradients(Rank& rank, const std::vector<WeightGroup>& groups, const Strategy& strategy)
    : m_rank(&rank), m_groups(&groups), m_stage(strategy.stage), m_shares(strategy.shards), m_sums(groups.size()) {
    std::map<int, std::int64_t> slotElements;
    for (int group = 0; group < std::ssize(groups); ++group) {
        Sum& sum = m_sums[group];
        for (const Segment& segment : groups[group].segments) {
            const std::int64_t elements =
                m_stage >= 2 ? rank.world.ownExtent(segment.elements, m_shares).elements : segment.elements;
            sum.segments.push_back(segment.trainable ? rank.allocate(elements, at::kFloat) : Tensor());
            if (segment.trainable) sum.wholeElements += segment.elements;
        }
        for (const int position : {0, 1}) {
            std::int64_t& elements = slotElements[slotNumber(groups, group, position)];
            if (m_stage >= 2) elements = std::max(elements, sum.wholeElements);
        }
    }
    for (const auto& [number, elements] : slotElements) m_slots[number].elements = rank.allocate(elements, at::kFloat);
}

void ShardedGradients::clear() {
    for (auto& [number, slot] : m_slots) slot.group = -1;
    for (Sum& sum : m_sums) {
        for (const Tensor& segment : definedOf(sum.segments)) segment.zero_();
        sum.used = false;
        sum.reduced = false;
    }
}

void ShardedGradients::claimSlot(int group, int position) {
    if (m_stage < 2) return;
    Slot& slot = m_slots.at(slotNumber(*m_groups, group, position));
    if (std::exchange(slot.group, group) == group) return;
    slot.drained.wait(m_rank->device);
    slot.elements.narrow(0, 0, m_sums[group].wholeElements).zero_();
}

std::vector<Tensor> ShardedGradients::targets(int group, int position) const {
    if (m_stage < 2) return m_sums[group].segments;
    const Slot& slot = m_slots.at(slotNumber(*m_groups, group, position));
    std::vector<Tensor> buffers;
    std::int64_t offset = 0;
    for (const Segment& segment : (*m_groups)[group].segments) {
        buffers.push_back(segment.trainable ? slot.elements.narrow(0, offset, segment.elements) : Tensor());
        if (segment.trainable) offset += segment.elements;
    }
    return buffers;
}

void ShardedGradients::open(int unit, int position) {
    for (const int group : groupsOf(*m_groups, unit)) {
        if (m_sums[group].wholeElements == 0) continue;
        m_sums[group].used = true;
        claimSlot(group, position);
    }
}

void ShardedGradients::add(int unit, int position, const TensorMap& gradients) {
    for (const int group : groupsOf(*m_groups, unit)) {
        if (m_sums[group].wholeElements == 0) continue;
        const std::vector<Tensor> buffers = targets(group, position);
        const std::int64_t longestRun = longestRunIn((*m_groups)[group]);
        for (std::size_t i = 0; i < buffers.size(); ++i) {
            if (buffers[i].defined()) addToSegment(buffers[i], (*m_groups)[group].segments[i], gradients, longestRun);
        }
    }
}

void ShardedGradients::release(int group, int position, bool isLastRound) {
    if (m_sums[group].wholeElements == 0) return;
    if (m_stage < 2) {
        if (isLastRound) reduceWhole(group);
        return;
    }
    claimSlot(group, position);
    const std::vector<Tensor> wholes = definedOf(targets(group, position));
    const std::vector<Tensor> shards = definedOf(m_sums[group].segments);
    Slot& slot = m_slots.at(slotNumber(*m_groups, group, position));
    slot.group = -1;
    slot.drained = m_rank->side.run([&] {
        m_rank->world.reduceScatter("gradients with " + (*m_groups)[group].name, wholes, m_shares);
        for (std::size_t i = 0; i < wholes.size(); ++i) shards[i].add_(m_rank->world.ownSlice(wholes[i], m_shares));
    });
}

void ShardedGradients::reduceWhole(int group) {
    m_sums[group].reduced = true;
    const std::vector<Tensor> wholes = definedOf(m_sums[group].segments);
    const std::string subject = "gradients with " + (*m_groups)[group].name;
    // finish() waits for the whole side stream.
    std::ignore = m_rank->side.run([&] {
        m_rank->world.reduceScatter(subject, wholes, m_shares);
        if (m_stage == 0) m_rank->world.allGather(subject, wholes, m_shares);
    });
}

void ShardedGradients::finish() {
    for (int group = 0; m_stage < 2 && group < std::ssize(m_sums); ++group) {
        if (m_sums[group].used && !m_sums[group].reduced) reduceWhole(group);
    }
    m_rank->side.run([] {}).wait(m_rank->device);
}

Tensor ShardedGradients::updatedPart(int group, int segment) const {
    const Tensor& sum = m_sums[group].segments[segment];
    return m_stage == 1 ? m_rank->world.ownSlice(sum, m_shares) : sum;
}

Tensor ShardedGradients::squaredNormShare() const {
    const Tensor total = at::zeros({}, at::dtype(at::kDouble).device(m_rank->device));
    // Those of many segments are added at once, which saves four launches for each.
    constexpr std::int64_t kMostWaitingNorms = 1 << 18;
    std::vector<Tensor> norms;
    std::int64_t waiting = 0;
    const auto addNorms = [&] {
        if (std::exchange(waiting, 0) > 0)
            total.add_(at::cat(std::exchange(norms, {})).to(at::kDouble).square_().sum());
    };
    for (const Sum& sum : m_sums) {
        for (const Tensor& segment : definedOf(sum.segments)) {
            // Short fp32 sums, then a long one in fp64: as exact for a 14B block as for a LoRA, with no wide copy.
            const Tensor share = m_stage >= 2 ? segment : m_rank->world.ownSlice(segment, m_shares);
            norms.push_back(at::linalg_vector_norm(share.view({-1, Segment::kAlignment}), 2, 1));
            waiting += norms.back().numel();
            if (waiting >= kMostWaitingNorms) addNorms();
        }
    }
    addNorms();
    return total;
}

}  // namespace danlu
