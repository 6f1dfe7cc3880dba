#pragma once

#include <QWidget>
#include <functional>

namespace danlu {

/// A clip's length, with the parts that train, the playhead, and a handle at each end of its trim.
class Timeline : public QWidget {
public:
    struct Span {
        double from = 0;
        double to = 0;
    };

    /// `seek` is called all along a drag, and `trim` when a handle is let go.
    Timeline(std::function<void(double seconds)> seek, std::function<void(Span)> trim);

    void setClip(double seconds, Span trim, std::vector<Span> windows);
    void setPlayhead(double seconds);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    [[nodiscard]] double xOf(double seconds) const;
    [[nodiscard]] double* handleNear(double x);

    std::function<void(double)> m_seek;
    std::function<void(Span)> m_finishTrim;
    double m_seconds = 1;
    double m_playhead = 0;
    Span m_trim;
    std::vector<Span> m_windows;
    double* m_dragged = nullptr;
    bool m_hasMoved = false;
};

}  // namespace danlu
