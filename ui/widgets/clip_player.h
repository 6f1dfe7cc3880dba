#pragma once

#include <QTimer>

#include "ui/widgets/preview_view.h"
#include "ui/widgets/sound_switch.h"

namespace danlu {

/// Plays a clip in a loop; a click or the space bar pauses it. All players share a clock, so equal clips stay in step.
class ClipPlayer : public PreviewView {
public:
    ClipPlayer(const char* name, SoundDevice& sound);

    /// Decodes in the background, showing the old clip until then.
    void play(const ClipFile& file) override;
    /// Shown right below the picture, wherever its shape puts it.
    void setTitle(const QString& title, TextRole role) override;
    void setHint(const QString& hint) override;

    [[nodiscard]] const Clip& clip() const { return m_clip; }
    [[nodiscard]] qsizetype frame() const { return m_frame; }

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void setClip(const Clip& clip);
    void advance();
    [[nodiscard]] int titleHeight() const;
    [[nodiscard]] QRect pictureFrame() const;

    SoundDevice& m_device;
    SoundSwitch* m_sound = nullptr;
    ClipFile m_file;
    Clip m_clip;
    /// Of m_clip, which is still the old one while m_file is decoded.
    fs::path m_clipPath;
    QString m_title;
    QString m_hint;
    qsizetype m_frame = 0;
    bool m_paused = false;
    QTimer m_timer;
    Background m_background;
};

}  // namespace danlu
