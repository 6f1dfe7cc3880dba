#include "ui/shell/sidebar_entry.h"

#include <QPainter>

#include "ui/theme/theme.h"

namespace danlu {
namespace {

constexpr int kEntryHeight = kControlHeight + space::kTiny;
constexpr int kEntryIcon = 18;
constexpr int kNoteHeight = 16;

}  // namespace

SidebarEntry::SidebarEntry(const char* name, QString icon) : m_icon(std::move(icon)) {
    setObjectName(name);
    setCheckable(true);
    setFocusPolicy(Qt::TabFocus);
    setAttribute(Qt::WA_Hover);
    setFixedHeight(kEntryHeight);
}

void SidebarEntry::setTitle(const QString& title) {
    setText(title);
    setShortcut({});  // An ampersand in a job's name would have made one.
}

void SidebarEntry::setNote(const QString& note, std::optional<double> fraction) {
    setAccessibleDescription(note);
    m_fraction = fraction;
    setFixedHeight(kEntryHeight + kNoteHeight + (fraction ? space::kSmall : 0));
    update();
}

void SidebarEntry::paintEvent(QPaintEvent* /*event*/) {
    const Theme& colors = theme();
    QPainter painter(this);
    if (isChecked() || underMouse()) drawPanel(painter, rect(), isChecked() ? colors.card : colors.page);
    if (hasFocus()) drawPanel(painter, rect(), Qt::transparent, colors.accent);
    const QRect icon(space::kMedium, (kEntryHeight - kEntryIcon) / 2, kEntryIcon, kEntryIcon);
    tintedIcon(m_icon, isChecked() ? colors.accent : colors.muted).paint(&painter, icon);
    const int left = icon.right() + space::kMedium;
    const int room = width() - left - space::kSmall;
    painter.setFont(fontFor(isChecked() ? TextRole::Strong : TextRole::Body));
    // The jobs of a sweep differ at the ends of their names.
    painter.drawText(QRect(left, 0, room, kEntryHeight), Qt::AlignVCenter,
                     painter.fontMetrics().elidedText(text(), Qt::ElideMiddle, room));
    const QRect note(left, kEntryHeight - space::kSmall, room, kNoteHeight + 2);
    painter.setFont(fontFor(TextRole::Caption));
    painter.setPen(colors.muted);
    painter.drawText(note, Qt::AlignVCenter,
                     painter.fontMetrics().elidedText(accessibleDescription(), Qt::ElideRight, room));
    if (m_fraction)
        drawBar(painter, QRectF(left, note.bottom() + space::kTiny, room - space::kTiny, 4), *m_fraction,
                colors.accent);
}

}  // namespace danlu
