#pragma once

#include <QPushButton>
#include <QWidget>

#include "app/playback/playback.h"
#include "app/playback/sound_images.h"

namespace danlu {

/// A play button beside a picture of a sound, which is made in the background. A click on the picture plays from there;
/// Space plays or pauses, and the arrow keys skip. Only one plays at a time, and none while it is hidden.
class SoundPlayer : public QWidget {
public:
    enum class View : std::uint8_t { Waveform, Spectrogram };

    SoundPlayer(const char* name, SoundDevice& device, View view = View::Waveform);

    /// `seconds` of 0 reaches to the file's end. An empty path leaves an empty frame. Nothing happens if it is the
    /// sound that is shown already.
    void setSound(const fs::path& file, double startSeconds = 0, double seconds = 0);
    void setView(View view);
    /// Shown in an empty frame.
    void setHint(const QString& hint);
    void togglePlaying();
    void seek(double seconds) { m_playback.seek(seconds); }

    [[nodiscard]] const fs::path& file() const { return m_range.file; }
    /// 0 until the picture has arrived.
    [[nodiscard]] double seconds() const { return m_picture.seconds; }
    [[nodiscard]] const Playback& playback() const { return m_playback; }

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void load();
    void showState();
    [[nodiscard]] QRect pictureFrame() const;
    void paintPicture(QPainter& painter, const QRect& frame);

    View m_view;
    SoundRange m_range;
    SoundPicture m_picture;
    QImage m_image;  ///< Of m_picture, as last painted.
    std::optional<Message> m_problem;
    QString m_hint;
    bool m_isDragging = false;
    QPushButton* m_button;
    Playback m_playback;
    Background m_background;
};

}  // namespace danlu
