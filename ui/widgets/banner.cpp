#include "ui/widgets/banner.h"

#include <QPainter>

#include "app/preferences/language.h"
#include "base/error.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QSize badgeSize(const QString& text) {
    const QFontMetrics metrics(fontFor(TextRole::Caption));
    return {metrics.horizontalAdvance(text) + (2 * space::kSmall) + space::kTiny, metrics.height() + space::kTiny};
}

}  // namespace

Banner::Banner(const char* name) : m_icon(new QLabel), m_text(paragraph({})) {
    setObjectName(name);
    setLayout(row({m_icon, grow(m_text)}));
    layout()->setContentsMargins(space::kMedium, space::kSmall, space::kSmall, space::kSmall);
    hide();
}

void Banner::setMessage(Tone tone, const QString& text) {
    m_tone = tone;
    m_icon->setPixmap(toneIcon(tone).pixmap(18));
    m_text->setText(text);
    setAccessibleName(text);
    setVisible(!text.isEmpty());
    update();
}

void Banner::addButton(QWidget* button) {
    layout()->addWidget(button);
}

void Banner::attempt(const std::function<void()>& action) {
    clear();
    try {
        action();
    } catch (const std::exception& error) {
        setMessage(Tone::Danger, say(describe(error)));
    }
}

void Banner::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    const QColor color = theme().of(m_tone);
    drawPanel(painter, rect(), theme().wash(color, 0.08F), theme().wash(color, 0.3F));
}

Badge::Badge() {
    setTextFormat(Qt::PlainText);
}

void Badge::setStatus(Tone tone, const QString& text) {
    m_tone = tone;
    setText(text);
    setFixedSize(badgeSize(text));
    update();
}

void Badge::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    drawBadge(painter, rect(), m_tone, text());
}

void drawBadge(QPainter& painter, const QRect& area, Tone tone, const QString& text) {
    const QRect pill = QStyle::alignedRect(Qt::LeftToRight, Qt::AlignLeft | Qt::AlignVCenter, badgeSize(text), area);
    drawPanel(painter, pill, theme().wash(theme().of(tone), 0.14F), Qt::transparent, pill.height() / 2.0);
    painter.save();
    painter.setFont(fontFor(TextRole::Caption));
    painter.setPen(theme().of(tone));
    painter.drawText(pill, Qt::AlignCenter, text);
    painter.restore();
}

}  // namespace danlu
