#pragma once

#include "models/api/model.h"

namespace danlu {

// What Example::media holds of a clip's sound, for a model with sound.

/// As SoundCodec::encode gives them. A silent clip and a still have those of silence.
inline constexpr const char* kSoundLatents = "sound_latents";
/// One number, on the host: 0 for a silent clip or a still, whose sound must not count in the loss, and otherwise 1.
inline constexpr const char* kHasSound = "has_sound";

/// Between a video's stereo sound and its latents. Its functions may be called from several threads. In an outline it
/// has no weights, and serves only on the meta device.
class SoundCodec {
public:
    static constexpr int kChannels = 2;

    SoundCodec() = default;
    virtual ~SoundCodec() = default;
    SoundCodec(const SoundCodec&) = delete;
    SoundCodec& operator=(const SoundCodec&) = delete;

    /// Changes whenever the results would.
    [[nodiscard]] virtual std::string identity() const = 0;
    /// Samples a second.
    [[nodiscard]] virtual int rate() const = 0;
    /// The samples of one channel that go with so many frames.
    [[nodiscard]] virtual std::int64_t samplesFor(int frames) const = 0;
    /// [2, C, T]: left and right.
    [[nodiscard]] virtual Shape latentShape(int frames) const = 0;

    /// From [2, samples] in [-1, 1] to latents, on the host.
    [[nodiscard]] virtual Tensor encode(const Tensor& sound, const Placement& placement) const = 0;
    /// From [1, 2, C, T] to [2, samples], on the host.
    [[nodiscard]] virtual Tensor decode(const Tensor& latents, const Placement& placement) const = 0;
};

}  // namespace danlu
