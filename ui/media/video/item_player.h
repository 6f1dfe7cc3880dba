#pragma once

#include <QTimer>
#include <QWidget>

#include "app/dataset/pictures.h"
#include "dataset/item.h"
#include "ui/widgets/sound_switch.h"

namespace danlu {

/// Plays an item in a loop: the original with its crop marked, or exactly the frames that the model gets, with their
/// mask. While it is muted it drops none, so a clip that is too heavy to decode in time plays slowly; otherwise the
/// frames follow the sound. Its times are the file's.
class ItemPlayer : public QWidget {
    Q_OBJECT

public:
    explicit ItemPlayer(SoundDevice& sound);

    /// Goes on playing if the item's frames are the same as before.
    void setItem(const DatasetItem& item);
    void setShowsOriginal(bool original);
    /// Pauses at the last frame that is due by this time. The original can also show a time outside its scene.
    void seek(double seconds);

    [[nodiscard]] const QImage& frame() const { return m_frame; }
    /// The time of the frame that is shown, and of the one after it.
    [[nodiscard]] double seconds() const;
    [[nodiscard]] double nextSeconds() const;

Q_SIGNALS:
    void moved();
    /// By a drag. The rectangle is in shares of the original's sides.
    void cropped(const QRectF& crop);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    struct Position {
        int shot = 0;
        int frame = 0;
    };

    /// All of it is in shares of the original's sides.
    struct Drag {
        QPoint pressed;
        /// The corner that stays; nothing while the whole crop is moved.
        std::optional<QPointF> anchor;
        std::optional<QRectF> crop;
    };

    /// From shares of the original's sides to the widget.
    [[nodiscard]] QTransform placement() const;
    void paintCrop(QPainter& painter) const;
    [[nodiscard]] bool playsOriginal() const { return m_showsOriginal || m_windows.empty(); }
    [[nodiscard]] const std::vector<Shot>& shots() const { return playsOriginal() ? m_original : m_windows; }
    [[nodiscard]] Position positionAt(double seconds) const;
    void tick();
    void step(int frames);
    void goTo(Position position);
    void fetch();

    std::vector<Shot> m_original;
    std::vector<Shot> m_windows;
    std::size_t m_contentHash = 0;
    QRectF m_crop;  ///< As shares of the original's sides.
    std::optional<QRectF> m_ownCrop;
    std::optional<Drag> m_drag;
    std::optional<Shot> m_outside;
    bool m_showsOriginal = false;
    bool m_isPaused = false;
    Position m_position;
    bool m_wantsFrame = false;
    QImage m_frame;
    std::optional<Message> m_problem;
    SoundSwitch* m_sound = nullptr;
    QTimer m_timer;
    FrameStream m_stream;
};

}  // namespace danlu
