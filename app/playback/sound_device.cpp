#include "app/playback/sound_device.h"

#include "app/playback/playback.h"

namespace danlu {

void SoundDevice::handTo(Playback& playback) {
    if (auto* before = qobject_cast<Playback*>(std::exchange(m_holder, &playback))) before->pause();
}

}  // namespace danlu
