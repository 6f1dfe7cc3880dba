#pragma once

#include <QTimer>
#include <optional>

#include "app/background.h"
#include "app/playback/sound_device.h"
#include "dataset/sound/sound_picture.h"

namespace danlu {

/// Plays a range of a file, as the engine decodes it. Starting one pauses the one before.
class Playback : public QObject {
    Q_OBJECT

public:
    /// The device must outlive it.
    explicit Playback(SoundDevice& device);

    /// Stops, and goes to the start.
    void setRange(SoundRange range);
    void play();
    void pause();
    /// From the range's start.
    void seek(double seconds);

    [[nodiscard]] bool isPlaying() const { return m_isPlaying; }
    [[nodiscard]] double position() const { return m_position; }
    /// The same at this very moment, for pictures that follow it.
    [[nodiscard]] double heardSeconds() const { return m_output ? m_pieceStart + m_output->seconds() : m_position; }
    /// Why it last stopped short, as for want of a sound device.
    [[nodiscard]] const std::optional<Message>& problem() const { return m_problem; }

Q_SIGNALS:
    void changed();
    /// It has played to the range's end.
    void ended();
    /// Another has taken the device.
    void displaced();

private:
    void fetch();
    void follow();
    void stop(std::optional<Message> problem);

    SoundDevice& m_device;
    SoundRange m_range;
    bool m_isPlaying = false;
    double m_position = 0;
    std::optional<Message> m_problem;
    /// The piece that is playing.
    std::unique_ptr<SoundOutput> m_output;
    double m_pieceStart = 0;
    double m_pieceSeconds = 0;
    QTimer m_timer;
    Background m_background;
};

}  // namespace danlu
