#include "parallel/replay/tape.h"

namespace danlu {

Tape::Tape(Recorder& recorder, const TensorMap& inputs, const RoundOn& round) : m_recorder(&recorder) {
    TensorMap own = inputs;
    std::ignore = recorder.record([&] {
        for (auto& [name, input] : own) {
            if (input.is_cpu()) continue;
            input = at::empty_like(input);
            m_inputPlaces[name] = recorder.placeOf(input);
        }
    });
    // A simulated device does compute as it records.
    feed(inputs);
    for (const auto& [name, score] : round(std::move(own), *this)) m_scorePlaces[name] = recorder.placeOf(score);
    m_recorder = nullptr;
}

void Tape::feed(const TensorMap& inputs) const {
    for (const auto& [name, place] : m_inputPlaces) place.copy_(inputs.at(name));
}

TensorMap Tape::replay(const TensorMap& inputs, const RoundOn& round) {
    feed(inputs);
    m_next = 0;
    std::ignore = round(inputs, *this);
    TORCH_CHECK(m_next == m_stretches.size(), "A replayed round took another course than the recorded one");
    TensorMap scores;
    for (const auto& [name, place] : m_scorePlaces) scores[name] = place.clone();
    return scores;
}

void Tape::pass(const std::function<void()>& work) {
    if (isRecording()) {
        m_stretches.push_back(m_recorder->record(work));
    } else if (const Recorder::Replay& stretch = m_stretches.at(m_next++)) {
        stretch();
    }
}

}  // namespace danlu
