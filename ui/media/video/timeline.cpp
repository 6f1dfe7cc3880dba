#include "ui/media/video/timeline.h"

#include <QMouseEvent>
#include <QPainter>

#include "app/preferences/language.h"
#include "ui/theme/theme.h"

namespace danlu {
namespace {

constexpr int kHeight = 20;
constexpr int kHandleWidth = 6;

}  // namespace

Timeline::Timeline(std::function<void(double)> seek, std::function<void(Span)> trim)
    : m_seek(std::move(seek)), m_finishTrim(std::move(trim)) {
    setObjectName("timeline");
    setFixedHeight(kHeight);
    setMouseTracking(true);
    setToolTip(Tr::tr("The coloured parts train. Drag a handle to trim the clip."));
}

void Timeline::setClip(double seconds, Span trim, std::vector<Span> windows) {
    m_seconds = std::max(seconds, 1e-3);
    if (m_dragged == nullptr) m_trim = trim;
    m_windows = std::move(windows);
    update();
}

void Timeline::setPlayhead(double seconds) {
    m_playhead = seconds;
    update();
}

double Timeline::xOf(double seconds) const {
    return kHandleWidth + std::clamp(seconds / m_seconds, 0.0, 1.0) * (width() - 2 * kHandleWidth);
}

double* Timeline::handleNear(double x) {
    if (std::abs(x - xOf(m_trim.to) - kHandleWidth / 2.0) <= kHandleWidth) return &m_trim.to;
    return std::abs(x - xOf(m_trim.from) + kHandleWidth / 2.0) <= kHandleWidth ? &m_trim.from : nullptr;
}

void Timeline::paintEvent(QPaintEvent* /*event*/) {
    const Theme& colors = theme();
    QPainter painter(this);
    const auto drawSpan = [&](const Span& span, const QColor& color) {
        const double left = xOf(span.from);
        painter.fillRect(QRectF(left, 6, std::max(xOf(span.to) - left - 1, 2.0), kHeight - 12), color);
    };
    drawSpan({0, m_seconds}, colors.wash(colors.text, 0.08F));
    drawSpan(m_trim, colors.wash(colors.text, 0.22F));
    for (const Span& window : m_windows) drawSpan(window, colors.accent);
    for (const double x : {xOf(m_trim.from) - kHandleWidth, xOf(m_trim.to)}) {
        drawPanel(painter, QRectF(x, 2, kHandleWidth, kHeight - 4), colors.muted, Qt::transparent, 2);
    }
    painter.fillRect(QRectF(xOf(m_playhead) - 1, 0, 2, kHeight), colors.text);
}

void Timeline::mousePressEvent(QMouseEvent* event) {
    m_dragged = handleNear(event->position().x());
    m_hasMoved = false;
    if (m_dragged == nullptr) mouseMoveEvent(event);
}

void Timeline::mouseMoveEvent(QMouseEvent* event) {
    const double x = event->position().x();
    if (event->buttons() == Qt::NoButton) {
        setCursor(handleNear(x) != nullptr ? Qt::SizeHorCursor : Qt::ArrowCursor);
        return;
    }
    const double seconds = std::clamp((x - kHandleWidth) / (width() - 2 * kHandleWidth), 0.0, 1.0) * m_seconds;
    if (m_dragged != nullptr) *m_dragged = seconds;
    m_hasMoved = true;
    m_seek(seconds);
    update();
}

void Timeline::mouseReleaseEvent(QMouseEvent* /*event*/) {
    if (std::exchange(m_dragged, nullptr) == nullptr || !m_hasMoved) return;
    m_finishTrim({std::min(m_trim.from, m_trim.to), std::max(m_trim.from, m_trim.to)});
}

}  // namespace danlu
