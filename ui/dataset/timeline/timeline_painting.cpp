#include <QPainter>
#include <algorithm>
#include <array>
#include <cmath>

#include "app/playback/sound_images.h"
#include "app/preferences/language.h"
#include "dataset/item_name.h"
#include "dataset/parts/splits.h"
#include "dataset/problems.h"
#include "ui/dataset/timeline/timeline.h"
#include "ui/theme/theme.h"

namespace danlu {
namespace {

/// Pictures are fetched for times on a grid of this pitch, so that those from one zoom serve the next.
double powerOfTwoBelow(double seconds) {
    return std::exp2(std::floor(std::log2(seconds)));
}

}  // namespace

void Timeline::paintEvent(QPaintEvent* /*event*/) {
    if (m_parts.empty()) return;
    const Theme& colors = theme();
    QPainter painter(this);
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    painter.fillRect(pictureLane(), colors.wash(colors.text, 0.06F));
    painter.setClipRect(pictureLane());
    if (!item().picture) paintWaveform(painter, pictureLane());
    paintParts(painter);
    if (m_hasSoundLane) paintClipSound(painter);
    painter.setClipping(false);
    if (m_trim) paintTrim(painter);
    paintRuler(painter);
    painter.fillRect(QRectF(xOf(m_playhead) - 2, 0, 4, soundLane().bottom() + 4), colors.card);
    painter.fillRect(QRectF(xOf(m_playhead) - 1, 0, 2, soundLane().bottom() + 4),
                     hasFocus() ? colors.accent : colors.text);
}

void Timeline::paintFrames(QPainter& painter, const DatasetItem& part) {
    const QRect lane = pictureLane();
    const Span span = spanOf(part);
    const double shape = static_cast<double>(part.picture->width) / part.picture->height;
    const double tileWidth = lane.height() * std::clamp(shape, 0.5, 2.5);
    const double tileSeconds = tileWidth * m_view.length() / lane.width();
    const double pitch = powerOfTwoBelow(tileSeconds);
    const double inset = std::min(0.5 / part.picture->fps(), span.length() / 2);
    const double end = std::min(span.to, m_view.to);
    for (auto tile = static_cast<int>(std::max(0.0, (m_view.from - span.from) / tileSeconds));
         span.from + tile * tileSeconds < end; ++tile) {
        const double offset = tile * tileSeconds;
        const double time = std::min(span.from + std::floor(offset / pitch) * pitch + inset, span.to - 2 * inset);
        const QImage frame = m_dataset.thumbnails().frameAt(part, std::max(time, span.from));
        // The last tile ends at the cut, so that no picture is seen in a scene that it does not belong to.
        const double share = std::min(1.0, (span.length() - offset) / tileSeconds);
        painter.drawImage(QRectF(xOf(span.from + offset), lane.top(), tileWidth * share, lane.height()), frame,
                          QRectF(0, 0, frame.width() * share, frame.height()));
    }
}

void Timeline::paintClipSound(QPainter& painter) {
    const QRect lane = soundLane();
    painter.setClipRect(lane);
    painter.fillRect(lane, theme().wash(theme().text, 0.04F));
    if (const std::optional<SoundTrack>& sound = item().sound; sound && !sound->failure)
        return paintWaveform(painter, lane);
    painter.setFont(fontFor(TextRole::Caption));
    painter.setPen(theme().muted);
    painter.drawText(lane, Qt::AlignCenter, item().sound ? say(labelOf(ProblemKind::Sound)) : Tr::tr("No sound"));
}

void Timeline::paintWaveform(QPainter& painter, const QRect& lane) {
    const QSize pixels{512, 2 * lane.height()};
    const double pitch = powerOfTwoBelow(m_view.length() / 2);
    for (auto piece = static_cast<int>(m_view.from / pitch); piece * pitch < m_view.to; ++piece) {
        const TimeRange range{piece * pitch, std::min(pitch, m_fileSeconds - piece * pitch)};
        const QImage mask = m_dataset.thumbnails().waveformIn(item(), range, pixels);
        const double left = xOf(range.startSeconds);
        if (mask.isNull()) continue;
        painter.drawImage(QRectF(left, lane.top(), xOf(range.startSeconds + range.seconds) - left, lane.height()),
                          tinted(mask, theme().muted));
    }
}

void Timeline::paintParts(QPainter& painter) {
    constexpr double kNarrowestWithFrames = 4;
    const Theme& colors = theme();
    const QRect lane = pictureLane();
    const auto areaOf = [&](const DatasetItem& part) {
        const auto xWithin = [&](double seconds) { return std::clamp(xOf(seconds), -9.0, width() + 9.0); };
        const double left = xWithin(spanOf(part).from);
        return QRectF(left, lane.top(), xWithin(spanOf(part).to) - left, lane.height());
    };
    QColor veil = colors.card;
    veil.setAlphaF(0.75F);
    // What lies between the parts does not train.
    QRegion unused(lane);
    for (const DatasetItem& part : m_parts) unused -= areaOf(part).toAlignedRect();
    for (const QRect& gap : unused) painter.fillRect(gap, veil);
    for (const DatasetItem& part : m_parts) {
        if (spanOf(part).to < m_view.from || spanOf(part).from > m_view.to) continue;
        const QRectF area = areaOf(part);
        if (part.picture && area.width() >= kNarrowestWithFrames) paintFrames(painter, part);
        if (part.marks.excluded) painter.fillRect(area, veil);
        if (!isPartOfSplit(part)) continue;
        for (const double x : {area.left(), area.right()}) {
            painter.fillRect(QRectF(x - 2, lane.top(), 4, lane.height()), colors.card);
            painter.fillRect(QRectF(x - 0.5, lane.top(), 1, lane.height()), colors.text);
        }
    }
    if (!hasCuts()) return;
    painter.setPen(QPen(colors.accent, 3));
    painter.setBrush(Qt::NoBrush);
    painter.drawRect(areaOf(item()).adjusted(1, 1, -1, -2));
}

void Timeline::paintTrim(QPainter& painter) const {
    const Theme& colors = theme();
    const auto drawSpan = [&](const Span& span, const QColor& color) {
        if (span.to < m_view.from || span.from > m_view.to) return;
        const double left = xOf(std::max(span.from, m_view.from));
        painter.fillRect(QRectF(left, 6, std::max(xOf(std::min(span.to, m_view.to)) - left - 1, 2.0), 6), color);
    };
    drawSpan(spanOf(item()), colors.wash(colors.text, 0.08F));
    drawSpan(*m_trim, colors.wash(colors.text, 0.22F));
    const Usage& usage = item().usage;
    for (const Window& window : usage.windows)
        drawSpan({window.startSeconds, window.startSeconds + window.bucket.frames / usage.fps}, colors.accent);
    for (const double x : {xOf(m_trim->from) - kMargin, xOf(m_trim->to)})
        drawPanel(painter, QRectF(x, 2, kMargin, kTrimLane - 4), colors.muted, Qt::transparent, 2);
}

void Timeline::paintRuler(QPainter& painter) const {
    constexpr std::array kPitches{0.25, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0, 3600.0};
    constexpr double kLeastGap = 64;
    const Theme& colors = theme();
    const QRect lane = soundLane();
    const double wanted = kLeastGap * m_view.length() / std::max(lane.width(), 1);
    const auto* found = std::ranges::lower_bound(kPitches, wanted);
    const double pitch = found == kPitches.end() ? std::ceil(wanted / kPitches.back()) * kPitches.back() : *found;
    painter.setFont(fontFor(TextRole::Caption));
    painter.setPen(colors.muted);
    for (auto tick = static_cast<int>(std::ceil(m_view.from / pitch)); tick * pitch <= m_view.to; ++tick) {
        const double x = xOf(tick * pitch);
        const QString time = pitch < 1 ? formatPlayhead(tick * pitch) : QString::fromStdString(asClock(tick * pitch));
        painter.fillRect(QRectF(x, lane.bottom() + 1, 1, 5), colors.muted);
        if (x + 3 + painter.fontMetrics().horizontalAdvance(time) < width())
            painter.drawText(QRectF(x + 3, lane.bottom(), kLeastGap, kRulerLane - 2), Qt::AlignVCenter, time);
    }
    if (m_view.length() >= m_fileSeconds) return;
    // Like a scroll bar, this says which share of the file is in view.
    const double scale = lane.width() / m_fileSeconds;
    painter.fillRect(QRectF(lane.left(), height() - 2, lane.width(), 2), colors.wash(colors.text, 0.08F));
    painter.fillRect(QRectF(lane.left() + m_view.from * scale, height() - 2, std::max(m_view.length() * scale, 4.0), 2),
                     colors.muted);
}

}  // namespace danlu
