#pragma once

#include <memory>

#include "dataset/sound/sound.h"

namespace danlu {

/// `samples` is the left channel if there is a `right` one.
struct PlayedSound : Sound {
    std::vector<float> right;
};

/// One sound on its way to the loudspeakers, until this is destroyed.
class SoundOutput {
public:
    SoundOutput() = default;
    virtual ~SoundOutput() = default;
    SoundOutput(const SoundOutput&) = delete;
    SoundOutput& operator=(const SoundOutput&) = delete;

    /// How much has been heard.
    [[nodiscard]] virtual double seconds() const = 0;
    [[nodiscard]] virtual bool hasEnded() const = 0;
    /// As when the device is unplugged.
    [[nodiscard]] virtual bool hasFailed() const = 0;
};

/// Starts to play on the desktop's default device. Null if there is none that works. This is the window's only use of
/// Qt Multimedia, which connects to the sound server then and no earlier.
std::unique_ptr<SoundOutput> openDefaultOutput(PlayedSound sound);

}  // namespace danlu
