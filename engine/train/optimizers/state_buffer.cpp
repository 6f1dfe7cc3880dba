#include "train/optimizers/state_buffer.h"

#include "nn/kernels/adamw8.h"
#include "parallel/sharding/layout.h"

namespace danlu {
namespace {

constexpr double kSignedLevels = kernels::AdamW8::kSignedLevels;
constexpr double kPositiveLevels = kernels::AdamW8::kPositiveLevels;
static_assert(kernels::AdamW8::kBlock == Segment::kAlignment);

Tensor blocks(const Tensor& flat) {
    return flat.view({-1, Segment::kAlignment});
}

}  // namespace

StateBuffer::StateBuffer(const Rank& rank, std::int64_t elements, Format format, bool offloaded) : m_format(format) {
    const at::ScalarType type = format == Format::Fp32 ? at::kFloat : format == Format::Signed8 ? at::kChar : at::kByte;
    m_data = rank.allocate(elements, type, offloaded).zero_();
    if (format != Format::Fp32) {
        m_largest = rank.allocate(elements / Segment::kAlignment, at::kFloat, offloaded).zero_().unsqueeze(1);
    }
}

Tensor StateBuffer::load() const {
    if (m_format == Format::Fp32) return m_data;
    const Tensor roots = blocks(m_data).to(at::kFloat);
    if (m_format == Format::Signed8) {
        roots.div_(kSignedLevels);
        roots.mul_(roots.sign().mul_(roots));
    } else {
        roots.div_(kPositiveLevels).square_().square_();
    }
    return roots.mul_(m_largest).view(-1);
}

void StateBuffer::store(const Tensor& values) const {
    if (m_format == Format::Fp32) {
        if (!values.is_same(m_data)) m_data.copy_(values);
        return;
    }
    const Tensor signs = blocks(values).sign();
    const Tensor ratios = blocks(values) * signs;
    const Tensor largest = ratios.amax(1, /*keepdim=*/true);
    ratios.div_(largest.clamp_min(std::numeric_limits<float>::min())).sqrt_();
    if (m_format == Format::Signed8) {
        ratios.mul_(kSignedLevels).round_();
    } else {
        // A variance that rounded to zero would make the next update huge.
        ratios.sqrt_().mul_(kPositiveLevels).round_().clamp_min_(1);
    }
    blocks(m_data).copy_(ratios.mul_(signs));
    m_largest.copy_(largest);
}

}  // namespace danlu
