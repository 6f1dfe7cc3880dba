#include "parallel/replay/tape_library.h"

#include "nn/out_of_memory.h"
#include "nn/placement.h"

namespace danlu {
namespace {

/// Kinds beyond these are not even counted.
constexpr std::size_t kMostKinds = 1024;
/// What the driver keeps for a tape, outside LibTorch's allocator.
constexpr std::int64_t kDriverBytesPerTape = std::int64_t{64} << 20;

/// Units read the values of tensors on the host as they launch, so those values are part of the description.
std::string describeInputs(const TensorMap& inputs) {
    std::string text;
    for (const auto& [name, input] : inputs) {
        text += c10::str(name, input.sizes(), input.scalar_type());
        if (!input.is_cpu()) continue;
        const Tensor values = input.contiguous();
        text.append(static_cast<const char*>(values.const_data_ptr()), values.nbytes());
    }
    return text;
}

}  // namespace

TapeLibrary::TapeLibrary(Rank& rank, std::int64_t bytes)
    // Another rank's wait for the whole card would break a recording off.
    : m_rank(&rank), m_bytes(rank.sharers == 1 && isAccelerator(rank.device) ? bytes : 0) {}

TensorMap TapeLibrary::run(TensorMap inputs, int expert, double lossScale, const RoundOn& round) {
    if (m_bytes == 0 || inputs.empty()) return round(std::move(inputs), nullptr);
    // A scale lasts for many steps, so the tapes of earlier ones would only crowd its own out.
    if (std::exchange(m_lossScale, lossScale) != lossScale) clear();
    const std::pair key(describeInputs(inputs), expert);
    if (m_kinds.size() >= kMostKinds && !m_kinds.contains(key)) return round(std::move(inputs), nullptr);
    Kind& kind = m_kinds[key];
    const auto onTape = [&](TensorMap own, Tape& tape) { return round(std::move(own), &tape); };
    if (!kind.tape && kind.runs >= kRunsBeforeRecording && !kind.uploads) tryToRecord(kind, inputs, onTape);
    if (kind.tape) {
        ++m_replayedRounds;
        m_rank->replayedPeakBytes = std::max(m_rank->replayedPeakBytes, kind.peakBytes);
        return kind.tape->replay(inputs, onTape);
    }
    const std::int64_t uploadsBefore = uploadsOfThread();
    TensorMap scores = round(std::move(inputs), nullptr);
    kind.uploads = uploadsOfThread() != uploadsBefore;
    kind.runs = std::min(kind.runs + 1, kRunsBeforeRecording);
    return scores;
}

void TapeLibrary::tryToRecord(Kind& kind, const TensorMap& inputs, const Tape::RoundOn& round) {
    // A further tape mostly finds its room in the memory of the earlier ones, so this leaves the last tenth for that.
    if (m_usedBytes + kDriverBytesPerTape > m_bytes / 10 * 9) return;
    bool fits = false;
    try {
        if (!m_recorder) m_recorder = Recorder::of(m_rank->device);
        const std::int64_t reservedBefore = m_rank->reservedBytes();
        if (m_recorder) kind.tape.emplace(*m_recorder, inputs, round);
        kind.peakBytes = m_rank->peakBytes();
        m_usedBytes += std::max<std::int64_t>(0, m_rank->reservedBytes() - reservedBefore) + kDriverBytesPerTape;
        fits = kind.tape && m_usedBytes <= m_bytes;
    } catch (const c10::Error& error) {
        if (!isOutOfMemory(error)) {
            TORCH_WARN("Rounds will not be replayed: ", error.what_without_backtrace());
        }
    }
    if (!fits) disable();
}

void TapeLibrary::disable() {
    clear();
    m_bytes = 0;
}

void TapeLibrary::clear() {
    for (auto& [key, kind] : m_kinds) kind.tape.reset();
    m_recorder.reset();
    m_usedBytes = 0;
}

}  // namespace danlu
