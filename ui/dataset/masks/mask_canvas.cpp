#include "ui/dataset/masks/mask_canvas.h"

#include <QMouseEvent>
#include <QPainter>
#include <QStyle>
#include <algorithm>

#include "app/dataset/pictures.h"
#include "app/preferences/language.h"
#include "ui/theme/theme.h"

namespace danlu {
namespace {

QColor opaqueVeil() {
    return {kMaskVeil.rgb()};
}

}  // namespace

MaskCanvas::MaskCanvas() {
    setObjectName("mask-canvas");
    setAccessibleName(Tr::tr("Mask"));
    setMouseTracking(true);
    setMinimumSize(320, 240);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    setCursor(Qt::CrossCursor);
}

void MaskCanvas::setSheet(const MaskSheet& sheet) {
    m_picture = sheet.picture;
    QImage leftOut = sheet.levels;
    leftOut.invertPixels();
    m_veil = QImage(leftOut.size(), QImage::Format_ARGB32_Premultiplied);
    m_veil.fill(opaqueVeil());
    m_veil.setAlphaChannel(leftOut);
    update();
    Q_EMIT changed();
}

QImage MaskCanvas::levels() const {
    QImage grey = m_veil.convertToFormat(QImage::Format_Alpha8);
    grey.reinterpretAsFormat(QImage::Format_Grayscale8);
    grey.invertPixels();
    return grey;
}

void MaskCanvas::setBrushSize(int size) {
    const int allowed = std::clamp(size, kSmallestBrush, kLargestBrush);
    if (std::exchange(m_brushSize, allowed) != allowed) Q_EMIT brushResized(allowed);
    update();
}

void MaskCanvas::beginChange() {
    constexpr std::size_t kMostUndone = 20;
    m_earlierVeils.push_back(m_veil);
    if (m_earlierVeils.size() > kMostUndone) m_earlierVeils.pop_front();
    m_isChanged = true;
    update();
    Q_EMIT changed();
}

void MaskCanvas::invert() {
    if (m_veil.isNull()) return;
    beginChange();
    QPainter painter(&m_veil);
    painter.setCompositionMode(QPainter::CompositionMode_SourceOut);
    painter.fillRect(m_veil.rect(), opaqueVeil());
}

void MaskCanvas::undo() {
    if (m_earlierVeils.empty()) return;
    m_veil = m_earlierVeils.back();
    m_earlierVeils.pop_back();
    update();
}

QRect MaskCanvas::frame() const {
    return QStyle::alignedRect(Qt::LeftToRight, Qt::AlignCenter, m_picture.size().scaled(size(), Qt::KeepAspectRatio),
                               rect());
}

void MaskCanvas::stroke(QPointF from, QPointF to, bool trains) {
    const double scale = static_cast<double>(m_veil.width()) / frame().width();
    QPainter painter(&m_veil);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.scale(scale, scale);
    painter.translate(-frame().topLeft());
    painter.setCompositionMode(trains ? QPainter::CompositionMode_DestinationOut
                                      : QPainter::CompositionMode_SourceOver);
    painter.setPen(QPen(opaqueVeil(), m_brushSize, Qt::SolidLine, Qt::RoundCap));
    from == to ? painter.drawPoint(to) : painter.drawLine(from, to);
}

void MaskCanvas::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    drawPanel(painter, rect(), theme().wash(theme().text, 0.05F));
    if (m_picture.isNull()) return;
    painter.setRenderHints(QPainter::SmoothPixmapTransform | QPainter::Antialiasing);
    painter.drawImage(frame(), m_picture);
    painter.setOpacity(kMaskVeil.alphaF());
    painter.drawImage(frame(), m_veil);
    if (!m_pointer || !isEnabled()) return;
    painter.setOpacity(1);
    painter.setBrush(Qt::NoBrush);
    // Two rings, so that it shows on any picture.
    for (const auto& [colour, width] : {std::pair(Qt::black, 3), std::pair(Qt::white, 1)}) {
        painter.setPen(QPen(colour, width));
        painter.drawEllipse(*m_pointer, m_brushSize / 2.0, m_brushSize / 2.0);
    }
}

void MaskCanvas::mousePressEvent(QMouseEvent* event) {
    if (m_veil.isNull() || (event->button() != Qt::LeftButton && event->button() != Qt::RightButton)) return;
    beginChange();
    m_pointer = event->position();
    mouseMoveEvent(event);
}

void MaskCanvas::mouseMoveEvent(QMouseEvent* event) {
    const QPointF from = m_pointer.value_or(event->position());
    m_pointer = event->position();
    if (!m_veil.isNull() && event->buttons().testAnyFlags(Qt::LeftButton | Qt::RightButton))
        stroke(from, event->position(), m_paintsWhatTrains == event->buttons().testFlag(Qt::LeftButton));
    update();
}

void MaskCanvas::wheelEvent(QWheelEvent* event) {
    constexpr int kTurnForAPixel = 15;
    setBrushSize(m_brushSize + event->angleDelta().y() / kTurnForAPixel);
}

void MaskCanvas::leaveEvent(QEvent* /*event*/) {
    m_pointer.reset();
    update();
}

}  // namespace danlu
