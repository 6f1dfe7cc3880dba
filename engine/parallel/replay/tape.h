#pragma once

#include "parallel/replay/recorder.h"

namespace danlu {

/// The device's work for one round of training, in the stretches between which the executor gathers and reduces.
class Tape {
public:
    /// Runs a round. It hands each stretch of its work to `pass`, and returns the round's scores.
    using RoundOn = std::function<TensorMap(TensorMap inputs, Tape& tape)>;

    /// Records the round. Nothing is computed, and no state on the device changes.
    Tape(Recorder& recorder, const TensorMap& inputs, const RoundOn& round);

    /// For inputs of the same shapes, and with the same values where they are on the host.
    TensorMap replay(const TensorMap& inputs, const RoundOn& round);

    [[nodiscard]] bool isRecording() const { return m_recorder != nullptr; }
    /// Records `work`, or launches what was recorded in its place.
    void pass(const std::function<void()>& work);

private:
    void feed(const TensorMap& inputs) const;

    Recorder* m_recorder;
    std::vector<Recorder::Replay> m_stretches;
    std::size_t m_next = 0;
    TensorMap m_inputPlaces;
    TensorMap m_scorePlaces;
};

}  // namespace danlu
