#include "parallel/sharding/layout.h"

#include <algorithm>

namespace danlu {
namespace {

std::int64_t roundUp(std::int64_t value, std::int64_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

void append(WeightGroup& group, const Parameter& parameter) {
    auto segment = std::ranges::find_if(group.segments, [&](const Segment& candidate) {
        return candidate.type == parameter.type && candidate.trainable == parameter.trainable;
    });
    if (segment == group.segments.end())
        segment = group.segments.insert(segment, {parameter.type, parameter.trainable});
    segment->entries.push_back({parameter, segment->elements});
    segment->elements += roundUp(parameter.elements(), Segment::kAlignment);
}

/// `part` stands for the matrix's elements from `begin` on. A few rows are computed at a time, to take little memory.
void fillDerived(const Tensor& part, const Parameter& matrix, std::int64_t begin, at::Device device) {
    constexpr std::int64_t kRowsAtOnce = 512;
    const auto compute = matrix.derive();
    const std::int64_t width = matrix.elements() / matrix.shape[0];
    const std::int64_t end = begin + part.numel();
    const std::int64_t endRow = (end + width - 1) / width;
    for (std::int64_t row = begin / width; row < endRow; row += kRowsAtOnce) {
        const Tensor rows = compute(row, std::min(kRowsAtOnce, endRow - row), device).reshape(-1);
        const std::int64_t first = std::max(begin, row * width);
        const std::int64_t count = std::min(end, row * width + rows.numel()) - first;
        part.narrow(0, first - begin, count).copy_(rows.narrow(0, first - row * width, count));
    }
}

}  // namespace

void Segment::addViews(const Tensor& whole, TensorMap& views) const {
    for (const auto& [parameter, offset] : entries) {
        views[parameter.name] = whole.narrow(0, offset, parameter.elements()).view(parameter.shape);
    }
}

void Segment::fill(const Tensor& part, std::int64_t offset, const ValueSource& source, at::Device device) const {
    if (part.is_meta()) return;
    part.view(at::kByte).zero_();
    for (const Entry& entry : entries) {
        const std::int64_t begin = std::max(entry.offset, offset);
        const std::int64_t end = std::min(entry.offset + entry.parameter.elements(), offset + part.numel());
        if (begin >= end) continue;
        if (entry.parameter.derive) {
            fillDerived(part.narrow(0, begin - offset, end - begin), entry.parameter, begin - entry.offset, device);
            continue;
        }
        const Tensor value = source(entry.parameter.name).reshape(-1).narrow(0, begin - entry.offset, end - begin);
        part.narrow(0, begin - offset, end - begin).copy_(value.to(part.scalar_type()));
    }
}

std::vector<WeightGroup> layOut(const UnitParameters& parameters, int ranks) {
    std::map<std::string, std::vector<int>> readers;
    for (int unit = 0; unit < std::ssize(parameters); ++unit) {
        for (const Parameter& parameter : parameters[unit]) readers[parameter.name].push_back(unit);
    }
    std::vector<WeightGroup> groups;
    // Biases and gains come last, so that the matrices of a LinearGroup are adjacent.
    std::vector<std::pair<std::ptrdiff_t, const Parameter*>> vectors;
    for (int unit = 0; unit < std::ssize(parameters); ++unit) {
        for (const Parameter& parameter : parameters[unit]) {
            const std::vector<int>& units = readers[parameter.name];
            if (units.front() != unit) continue;
            auto group = std::ranges::find(groups, units, &WeightGroup::units);
            if (group == groups.end()) group = groups.insert(group, {parameter.name, units, {}});
            if (parameter.shape.size() > 1) {
                append(*group, parameter);
            } else {
                vectors.emplace_back(group - groups.begin(), &parameter);
            }
        }
    }
    for (const auto& [group, parameter] : vectors) append(groups[group], *parameter);
    for (WeightGroup& group : groups) {
        for (Segment& segment : group.segments)
            segment.elements = roundUp(segment.elements, Segment::kAlignment * ranks);
    }
    return groups;
}

}  // namespace danlu
