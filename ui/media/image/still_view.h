#pragma once

#include "ui/widgets/preview_view.h"

namespace danlu {

/// Shows a picture. The wheel or + and - zoom, dragging pans, and a double click or Home shows all of it again. A
/// picture to compare it with lies to the left of a slider, which dragging or the arrow keys move.
class StillView : public PreviewView {
public:
    explicit StillView(const char* name);

    void play(const ClipFile& file) override { load(m_picture, file); }
    void compareWith(const ClipFile& file, const QString& title) override;
    void setTitle(const QString& title, TextRole role) override;
    void setHint(const QString& hint) override;

    /// Null until it is read.
    [[nodiscard]] const QImage& picture() const { return m_picture.image; }
    [[nodiscard]] const QImage& earlierPicture() const { return m_earlier.image; }
    /// Where the picture is drawn while all of it shows.
    [[nodiscard]] QRect frame() const;
    [[nodiscard]] double zoom() const { return m_zoom; }

protected:
    void paintEvent(QPaintEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Still {
        ClipFile file;
        QImage image;
        /// `image` at about the size that it was last drawn in, if that is smaller.
        QImage reduced;
        bool isMissing = false;
        QString title;
        Background reading;
    };

    void load(Still& still, const ClipFile& file);
    void draw(QPainter& painter, Still& still) const;
    void drawSlider(QPainter& painter) const;
    /// The point under `anchor` stays where it is.
    void zoomBy(double factor, QPointF anchor);
    void pan(QPointF pixels);
    [[nodiscard]] int sliderX() const;
    [[nodiscard]] bool grabsSlider(QPointF position) const;

    Still m_picture;
    Still m_earlier;
    QString m_hint;
    double m_zoom = 1;
    /// The top left of what shows, and the slider's place, as shares of the picture and of the frame.
    QPointF m_corner;
    double m_split = 0.5;
    bool m_isSliding = false;
    QPointF m_lastDrag;
};

}  // namespace danlu
