#pragma once

#include "parallel/ranks/rank.h"
#include "parallel/replay/tape.h"

namespace danlu {

/// One rank's tapes. On small samples a GPU waits for the host to launch its kernels, so a kind of round that keeps
/// coming is recorded, and from then on replayed. Each rank decides for itself, since the collectives stay the same.
class TapeLibrary {
public:
    /// Rarer kinds would not repay their recording.
    static constexpr int kRunsBeforeRecording = 2;

    /// As Tape::RoundOn. Without a tape, the round runs its work itself.
    using RoundOn = std::function<TensorMap(TensorMap inputs, Tape* tape)>;

    /// The tapes may take `bytes` of the device's memory. With 0, there are none.
    TapeLibrary(Rank& rank, std::int64_t bytes);

    /// Apart from its inputs, a round's work may depend only on the expert and the loss scale.
    TensorMap run(TensorMap inputs, int expert, double lossScale, const RoundOn& round);

    /// Gives the memory back. Rounds are recorded anew as they come.
    void clear();
    /// The same, but all rounds run plainly from here on.
    void disable();

    [[nodiscard]] std::int64_t replayedRounds() const { return m_replayedRounds; }

private:
    struct Kind {
        int runs = 0;
        /// A replay would not repeat the host's part of that.
        bool uploads = false;
        std::optional<Tape> tape;
        std::int64_t peakBytes = 0;
    };

    /// A failure costs only speed, so it ends the recording and not the job.
    void tryToRecord(Kind& kind, const TensorMap& inputs, const Tape::RoundOn& round);

    Rank* m_rank;
    std::int64_t m_bytes;
    std::int64_t m_usedBytes = 0;
    /// Declared before the tapes, which it has to outlive.
    std::unique_ptr<Recorder> m_recorder;
    std::map<std::pair<std::string, int>, Kind> m_kinds;
    /// That of all tapes.
    double m_lossScale = 1;
    std::int64_t m_replayedRounds = 0;
};

}  // namespace danlu
