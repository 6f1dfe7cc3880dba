#include "ui/media/image/still_view.h"

#include <QKeyEvent>
#include <QPainter>
#include <QPainterPath>
#include <QStyle>
#include <algorithm>
#include <cmath>

#include "app/format.h"
#include "app/preferences/language.h"

namespace danlu {
namespace {

constexpr double kMostZoom = 16;
constexpr int kHandleRadius = 13;

/// White on dark glass, which reads on any picture and in either theme.
void drawTag(QPainter& painter, const QRect& frame, Qt::Alignment corner, const QString& text) {
    if (text.isEmpty()) return;
    const QSize size = painter.fontMetrics().size(0, text) + QSize(space::kLarge, space::kTiny);
    const QRect inner = frame.adjusted(space::kSmall, space::kSmall, -space::kSmall, -space::kSmall);
    const QRect tag = QStyle::alignedRect(Qt::LeftToRight, corner, size, inner);
    drawPanel(painter, tag, QColor(0, 0, 0, 150), Qt::transparent, tag.height() / 2.0);
    painter.setPen(Qt::white);
    painter.drawText(tag, Qt::AlignCenter, text);
}

}  // namespace

StillView::StillView(const char* name) {
    setObjectName(name);
    setAccessibleName(Tr::tr("Picture"));
    setFocusPolicy(Qt::TabFocus);
    setMouseTracking(true);
    setMinimumSize(96, 96);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
}

void StillView::load(Still& still, const ClipFile& file) {
    if (std::exchange(still.file, file) == file) return;
    still.reading.cancel();
    const auto adopt = [this, &still](const QImage& image) {
        still.image = image;
        still.reduced = {};
        still.isMissing = image.isNull() && !still.file.path.empty();
        update();
    };
    if (file.path.empty()) return adopt({});
    still.reading.start([path = toQString(file.path), adopt](const Background::Task& task) {
        task.post([adopt, image = QImage(path)] { adopt(image); });
    });
}

void StillView::compareWith(const ClipFile& file, const QString& title) {
    m_earlier.title = title;
    load(m_earlier, file);
    update();
}

void StillView::setTitle(const QString& title, TextRole /*role*/) {
    m_picture.title = title;
    setAccessibleName(title);
    update();
}

void StillView::setHint(const QString& hint) {
    if (std::exchange(m_hint, hint) != hint) update();
}

QRect StillView::frame() const {
    const QSize shape = m_picture.image.isNull() ? m_picture.file.size : m_picture.image.size();
    return QStyle::alignedRect(Qt::LeftToRight, Qt::AlignCenter,
                               shape.isEmpty() ? size() : shape.scaled(size(), Qt::KeepAspectRatio), rect());
}

int StillView::sliderX() const {
    return frame().left() + static_cast<int>(std::lround(m_split * frame().width()));
}

void StillView::draw(QPainter& painter, Still& still) const {
    const QSize pixels = frame().size() * m_zoom * devicePixelRatio();
    const bool isReduced = pixels.width() < still.image.width();
    // QPainter would skip pixels, and invent patterns that the model did not make.
    if (isReduced && still.reduced.size() != pixels)
        still.reduced = still.image.scaled(pixels, Qt::IgnoreAspectRatio, Qt::SmoothTransformation);
    const QImage& image = isReduced ? still.reduced : still.image;
    painter.setRenderHint(QPainter::SmoothPixmapTransform, pixels.width() < 2 * image.width());
    painter.drawImage(
        frame(), image,
        QRectF({m_corner.x() * image.width(), m_corner.y() * image.height()}, QSizeF(image.size()) / m_zoom));
}

void StillView::drawSlider(QPainter& painter) const {
    const QPointF handle(sliderX(), frame().center().y());
    painter.fillRect(QRect(sliderX() - 1, frame().top(), 2, frame().height()), Qt::white);
    painter.setPen(QColor(0, 0, 0, 60));
    painter.setBrush(Qt::white);
    painter.drawEllipse(handle, kHandleRadius, kHandleRadius);
    painter.setPen(QPen(QColor(60, 60, 60), 1.6, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    for (const int side : {-1, 1}) {
        painter.drawPolyline(
            QPolygonF({handle + QPointF(3 * side, -4), handle + QPointF(7 * side, 0), handle + QPointF(3 * side, 4)}));
    }
}

void StillView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(fontFor(TextRole::Caption));
    const QRect area = frame();
    if (m_picture.image.isNull()) {
        drawPanel(painter, area, theme().wash(theme().text, 0.05F));
        painter.setPen(theme().muted);
        const QString words = m_picture.isMissing ? Tr::tr("This preview's file is gone.") : m_hint;
        if (m_picture.isMissing || m_picture.file.path.empty())
            painter.drawText(area.adjusted(space::kMedium, 0, -space::kMedium, 0), Qt::AlignCenter | Qt::TextWordWrap,
                             words);
    } else {
        QPainterPath outline;
        outline.addRoundedRect(area, kRadius, kRadius);
        painter.setClipPath(outline);
        draw(painter, m_picture);
        drawTag(painter, area, Qt::AlignTop | Qt::AlignRight, m_picture.title);
        if (!m_earlier.image.isNull()) {
            painter.setClipRect(0, 0, sliderX(), height(), Qt::IntersectClip);
            draw(painter, m_earlier);
            drawTag(painter, area, Qt::AlignTop | Qt::AlignLeft, m_earlier.title);
        }
        painter.setClipping(false);
        if (!m_earlier.image.isNull()) drawSlider(painter);
        if (m_zoom > 1) drawTag(painter, area, Qt::AlignBottom | Qt::AlignRight, QString("%1×").arg(m_zoom, 0, 'g', 2));
    }
    if (hasFocus()) drawPanel(painter, area, Qt::transparent, theme().accent);
}

void StillView::zoomBy(double factor, QPointF anchor) {
    const QPointF share((anchor.x() - frame().left()) / frame().width(),
                        (anchor.y() - frame().top()) / frame().height());
    const double before = std::exchange(m_zoom, std::clamp(m_zoom * factor, 1.0, kMostZoom));
    m_corner += (share / before) - (share / m_zoom);
    pan({});
}

void StillView::pan(QPointF pixels) {
    const double farthest = 1 - (1 / m_zoom);
    m_corner = {std::clamp(m_corner.x() - (pixels.x() / frame().width() / m_zoom), 0.0, farthest),
                std::clamp(m_corner.y() - (pixels.y() / frame().height() / m_zoom), 0.0, farthest)};
    update();
}

bool StillView::grabsSlider(QPointF position) const {
    return !m_earlier.image.isNull() && (m_zoom == 1 || std::abs(position.x() - sliderX()) <= kHandleRadius);
}

void StillView::wheelEvent(QWheelEvent* event) {
    if (m_picture.image.isNull()) return event->ignore();
    zoomBy(std::pow(1.25, event->angleDelta().y() / 120.0), event->position());
}

void StillView::mousePressEvent(QMouseEvent* event) {
    m_isSliding = grabsSlider(event->position());
    m_lastDrag = event->position();
    mouseMoveEvent(event);
}

void StillView::mouseMoveEvent(QMouseEvent* event) {
    const QPointF position = event->position();
    if (!event->buttons().testFlag(Qt::LeftButton)) {
        setCursor(grabsSlider(position) ? Qt::SplitHCursor : m_zoom > 1 ? Qt::OpenHandCursor : Qt::ArrowCursor);
    } else if (m_isSliding) {
        m_split = std::clamp((position.x() - frame().left()) / frame().width(), 0.0, 1.0);
        update();
    } else {
        pan(position - std::exchange(m_lastDrag, position));
    }
}

void StillView::mouseDoubleClickEvent(QMouseEvent* event) {
    zoomBy(m_zoom > 1 ? 0 : 3, event->position());
}

void StillView::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    const double direction = key == Qt::Key_Left || key == Qt::Key_Up ? -1 : 1;
    const bool isSideways = key == Qt::Key_Left || key == Qt::Key_Right;
    if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus) {
        zoomBy(key == Qt::Key_Minus ? 0.5 : 2, rect().center());
    } else if (key == Qt::Key_Home) {
        zoomBy(0, {});
    } else if (isSideways && !m_earlier.image.isNull() && !event->modifiers().testFlag(Qt::ShiftModifier)) {
        m_split = std::clamp(m_split + (direction / 10), 0.0, 1.0);
        update();
    } else if (isSideways || key == Qt::Key_Up || key == Qt::Key_Down) {
        pan((isSideways ? QPointF(frame().width(), 0) : QPointF(0, frame().height())) * -direction / 8);
    } else {
        QWidget::keyPressEvent(event);
    }
}

}  // namespace danlu
