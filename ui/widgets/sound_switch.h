#pragma once

#include <QPushButton>
#include <optional>

#include "app/playback/clip.h"
#include "app/playback/playback.h"

namespace danlu {

/// The button in a corner of a video player that lets its sound be heard. Players loop by themselves, so it starts
/// muted. Switching one on mutes the one before. M in the player does the same as a click.
class SoundSwitch : public QPushButton {
public:
    /// It is hidden until the player shows it.
    SoundSwitch(QWidget& player, SoundDevice& device);

    /// For each tick of a player that runs. While the sound is on, it plays this range, starting at `seconds` within
    /// it, and gives the time that the picture should show: in the end the range's length, once, when it
    /// is no longer playing.
    std::optional<double> lead(const SoundRange& range, double seconds);
    /// The same for a preview that loops by the device's clock, which then follows the sound. `frame` is the one shown.
    void leadLoop(const fs::path& file, const Clip& clip, qsizetype frame);
    /// For a player that does not run.
    void rest();
    [[nodiscard]] bool isPlaying() const { return m_playback.isPlaying(); }
    void placeIn(const QRect& picture);

protected:
    void hideEvent(QHideEvent* event) override;

private:
    void showState();

    SoundDevice& m_device;
    SoundRange m_range;
    bool m_hasEnded = false;
    Playback m_playback;
};

}  // namespace danlu
