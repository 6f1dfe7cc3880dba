#include "streams.h"

#include <algorithm>

namespace danlu::test::simulator {
namespace {

void advance(Clock& clock, const Clock& other) {
    for (int stream = 0; stream < kStreamCount; ++stream) clock[stream] = std::max(clock[stream], other[stream]);
}

}  // namespace

Streams& Streams::instance() {
    // Never destroyed, like all of the simulator: autograd's threads outlive static destructors.
    static auto* const streams = new Streams;
    return *streams;
}

int Streams::indexOf(c10::Stream stream) {
    return stream.device_index() * kStreamsPerDevice + static_cast<int>(stream.id());
}

Work Streams::enqueue(c10::Stream stream, std::string_view name) {
    const std::scoped_lock lock(m_mutex);
    return {stream, ++m_clocks.at(indexOf(stream)).at(indexOf(stream)), name};
}

Clock Streams::position(c10::Stream stream) const {
    const std::scoped_lock lock(m_mutex);
    return m_clocks.at(indexOf(stream));
}

void Streams::wait(c10::Stream stream, const Clock& event) {
    const std::scoped_lock lock(m_mutex);
    advance(m_clocks.at(indexOf(stream)), event);
}

void Streams::finish(const Clock& point) {
    const std::scoped_lock lock(m_mutex);
    advance(m_finished, point);
}

bool Streams::isFinished(const Work& work) const {
    const std::scoped_lock lock(m_mutex);
    return work.number <= m_finished.at(indexOf(work.stream));
}

bool Streams::precedes(const Work& work, c10::Stream stream) const {
    const std::scoped_lock lock(m_mutex);
    const int earlier = indexOf(work.stream);
    return work.number <= std::max(m_finished.at(earlier), m_clocks.at(indexOf(stream)).at(earlier));
}

}  // namespace danlu::test::simulator
