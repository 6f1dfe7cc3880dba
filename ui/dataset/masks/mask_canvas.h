#pragma once

#include <QWidget>
#include <deque>

#include "app/dataset/mask_editing.h"

namespace danlu {

/// A picture under the veil of its mask. The left button paints with the brush, the right one does the opposite, and
/// the wheel changes the brush's size.
class MaskCanvas : public QWidget {
    Q_OBJECT

public:
    static constexpr int kSmallestBrush = 4;
    static constexpr int kLargestBrush = 240;

    MaskCanvas();

    void setSheet(const MaskSheet& sheet);
    /// As in MaskSheet.
    [[nodiscard]] QImage levels() const;
    [[nodiscard]] bool isChanged() const { return m_isChanged; }

    void setPaintsWhatTrains(bool does) { m_paintsWhatTrains = does; }
    /// In the widget's pixels.
    [[nodiscard]] int brushSize() const { return m_brushSize; }
    void setBrushSize(int size);
    void invert();
    void undo();

Q_SIGNALS:
    void changed();
    void brushResized(int size);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    /// Where the picture is drawn.
    [[nodiscard]] QRect frame() const;
    void beginChange();
    void stroke(QPointF from, QPointF to, bool trains);

    QImage m_picture;
    /// Its opacity is what the mask leaves out.
    QImage m_veil;
    std::deque<QImage> m_earlierVeils;
    bool m_isChanged = false;
    bool m_paintsWhatTrains = true;
    int m_brushSize = 48;
    std::optional<QPointF> m_pointer;
};

}  // namespace danlu
