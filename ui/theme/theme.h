#pragma once

#include <QColor>
#include <QFont>
#include <QIcon>
#include <QList>
#include <cstdint>

#include "app/jobs/job_status.h"
#include "app/preferences/preferences.h"

class QPainter;

namespace danlu {

/// The one scale for gaps and margins, in pixels.
namespace space {
inline constexpr int kTiny = 4;
inline constexpr int kSmall = 8;
inline constexpr int kMedium = 12;
inline constexpr int kLarge = 16;
inline constexpr int kPage = 24;
}  // namespace space

inline constexpr int kRadius = 6;
inline constexpr int kControlHeight = 32;

enum class Tone : std::uint8_t { Neutral, Info, Success, Warning, Danger };
enum class TextRole : std::uint8_t { Title, Heading, Strong, Body, Muted, Caption };

/// Colours by role.
struct Theme {
    QColor sidebar;
    QColor page;
    QColor card;
    QColor border;
    QColor text;
    QColor muted;
    QColor accent;
    QColor onAccent;
    QColor info;
    QColor success;
    QColor warning;
    QColor danger;
    /// One for each device.
    QList<QColor> series;

    [[nodiscard]] QColor of(Tone tone) const;
    /// A faint background in `color`.
    [[nodiscard]] QColor wash(const QColor& color, float strength = 0.12F) const;
};

const Theme& theme();
/// Sets the application's style, font and palette. Widgets that exist already keep some of their old colours.
void applyTheme(Appearance appearance);

QFont fontFor(TextRole role);
Tone toneOf(JobStatus status);
/// One of the icons in ui/theme/icons, drawn in `color`.
QIcon tintedIcon(const QString& name, const QColor& color);
QIcon toneIcon(Tone tone);

/// A rounded rectangle with a crisp one-pixel outline inside `rect`.
void drawPanel(QPainter& painter, const QRectF& rect, const QColor& fill, const QColor& outline = Qt::transparent,
               qreal radius = kRadius);
/// A track that is filled from the left by `fraction`.
void drawBar(QPainter& painter, const QRectF& rect, double fraction, const QColor& color);
/// Fits `image` into `rect` with rounded corners. Enlarged pixels stay sharp, so that nothing looks blurred that is
/// not.
void drawPicture(QPainter& painter, const QRect& rect, const QImage& image);

}  // namespace danlu
