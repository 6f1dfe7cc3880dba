#include "app/playback/sound_device.h"

#include <chrono>

#include "app/playback/playback.h"

namespace danlu {

void SoundDevice::handTo(Playback& playback) {
    auto* before = qobject_cast<Playback*>(std::exchange(m_holder, &playback));
    if (before == nullptr || before == &playback) return;
    before->pause();
    Q_EMIT before->displaced();
}

double SoundDevice::loopSeconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count() + m_clockShift;
}

}  // namespace danlu
