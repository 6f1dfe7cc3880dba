#pragma once

#include <QPointer>
#include <functional>
#include <memory>

#include "app/playback/sound_output.h"

namespace danlu {

class Playback;

/// The loudspeakers, which all of the window's players share.
class SoundDevice {
public:
    /// Starts to play a sound. It gives null if there is no device that works.
    using Opener = std::function<std::unique_ptr<SoundOutput>(PlayedSound sound)>;

    explicit SoundDevice(Opener opener) : m_opener(std::move(opener)) {}

    [[nodiscard]] std::unique_ptr<SoundOutput> open(PlayedSound sound) const { return m_opener(std::move(sound)); }
    /// Pauses the playback that had the device before.
    void handTo(Playback& playback);

    /// The clock by which previews loop, in seconds. The one that is heard sets it, so that all keep in step with its
    /// sound.
    [[nodiscard]] double loopSeconds() const;
    void setLoopSeconds(double seconds) { m_clockShift += seconds - loopSeconds(); }

private:
    Opener m_opener;
    QPointer<QObject> m_holder;
    double m_clockShift = 0;
};

}  // namespace danlu
