#include "ui/widgets/memory_stack.h"

#include <QPainter>
#include <QPainterPath>
#include <algorithm>

#include "app/format.h"
#include "app/preferences/language.h"
#include "ui/theme/theme.h"

namespace danlu {
namespace {

constexpr int kStackHeight = 14;
constexpr int kKeyColumns = 3;
constexpr int kKeyRows = 2;

struct Part {
    QString name;
    std::int64_t bytes = 0;
    QBrush brush;
};

/// What other programs hold comes last, since it is drawn from the far end.
QList<Part> partsOf(const RankMemory& rank) {
    const QList<QColor>& series = theme().series;
    return {{Tr::tr("Weights"), rank.parts.weights, series.at(0)},
            {Tr::tr("Gradients"), rank.parts.gradients, series.at(1)},
            {Tr::tr("Optimizer"), rank.parts.optimizer, series.at(3)},
            {Tr::tr("Activations"), rank.parts.activations, series.at(2)},
            {Tr::tr("Reserve"), rank.parts.reserve, theme().wash(theme().text, 0.4F)},
            {Tr::tr("Other programs"), rank.capacityBytes - rank.budgetBytes, {theme().muted, Qt::BDiagPattern}}};
}

QString figureOf(const RankMemory& rank) {
    return Tr::tr("needs %1 · %2 free").arg(formatSize(rank.neededBytes), formatSize(rank.budgetBytes));
}

}  // namespace

MemoryStack::MemoryStack() {
    setObjectName("memory-stack");
    setFont(fontFor(TextRole::Caption));
}

void MemoryStack::setRanks(std::vector<RankMemory> ranks) {
    m_ranks = std::move(ranks);
    for (RankMemory& rank : m_ranks) rank.capacityBytes = std::max(rank.capacityBytes, rank.budgetBytes);
    setFixedHeight((static_cast<int>(m_ranks.size()) * rowHeight()) +
                   (kKeyRows * (fontMetrics().height() + space::kTiny)));
    QStringList spoken;
    for (const RankMemory& rank : m_ranks) {
        QStringList parts{figureOf(rank)};
        for (const Part& part : partsOf(rank)) parts << part.name + ' ' + formatSize(part.bytes);
        spoken << Tr::tr("%1: %2").arg(QString::fromStdString(rank.name), parts.join(Tr::tr(", ")));
    }
    setAccessibleName(spoken.join('\n'));
    update();
}

int MemoryStack::rowHeight() const {
    return fontMetrics().height() + 2 + kStackHeight + space::kSmall;
}

void MemoryStack::drawRank(QPainter& painter, const RankMemory& rank, int top) const {
    const QRect text(0, top, width(), fontMetrics().height());
    const bool fits = rank.neededBytes <= rank.budgetBytes;
    const int nameWidth = width() - fontMetrics().horizontalAdvance(figureOf(rank)) - space::kSmall;
    painter.setPen(theme().text);
    painter.drawText(text, Qt::AlignLeft,
                     fontMetrics().elidedText(QString::fromStdString(rank.name), Qt::ElideMiddle, nameWidth));
    painter.setPen(fits ? theme().muted : theme().danger);
    painter.drawText(text, Qt::AlignRight, figureOf(rank));

    // One scale for all, so that a smaller card has a shorter bar.
    std::int64_t longest = 1;
    for (const RankMemory& other : m_ranks) longest = std::max({longest, other.capacityBytes, other.neededBytes});
    const auto pixels = [&](std::int64_t bytes) {
        return (width() - 2) * static_cast<double>(bytes) / static_cast<double>(longest);
    };
    const auto span = [&](std::int64_t from, std::int64_t bytes) {
        return QRectF(pixels(from), text.bottom() + 3, pixels(bytes), kStackHeight);
    };
    QPainterPath outline;
    outline.addRoundedRect(span(0, std::max(rank.capacityBytes, rank.neededBytes)), 4, 4);
    painter.save();
    painter.setClipPath(outline);
    painter.fillRect(span(0, rank.capacityBytes), theme().wash(theme().text, 0.08F));
    QList<Part> parts = partsOf(rank);
    const Part taken = parts.takeLast();
    painter.fillRect(span(rank.budgetBytes, taken.bytes), taken.brush);
    std::int64_t filled = 0;
    for (const Part& part : parts)
        painter.fillRect(span(std::exchange(filled, filled + part.bytes), part.bytes), part.brush);
    if (!fits) painter.fillRect(span(rank.budgetBytes, longest), QBrush(theme().card, Qt::Dense4Pattern));
    painter.restore();
    if (!fits) painter.fillRect(span(rank.budgetBytes, 0).adjusted(0, -2, 2, 2), theme().danger);
}

void MemoryStack::paintEvent(QPaintEvent* /*event*/) {
    if (m_ranks.empty()) return;
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    int top = 0;
    for (const RankMemory& rank : m_ranks) drawRank(painter, rank, std::exchange(top, top + rowHeight()));

    const auto spare = [](const RankMemory& rank) { return rank.budgetBytes - rank.neededBytes; };
    const QList<Part> parts = partsOf(*std::ranges::min_element(m_ranks, {}, spare));
    const QSize cell(width() / kKeyColumns, fontMetrics().height() + space::kTiny);
    painter.setPen(theme().muted);
    for (int index = 0; index < parts.size(); ++index) {
        const Part& part = parts.at(index);
        if (index == parts.size() - 1 && part.bytes == 0) break;
        const QRect area({index % kKeyColumns * cell.width(), top + (index / kKeyColumns * cell.height())}, cell);
        painter.fillRect(QRect(area.left(), area.center().y() - 4, 10, 10), part.brush);
        const QRect words = area.adjusted(space::kLarge, 0, 0, 0);
        painter.drawText(
            words, Qt::AlignVCenter,
            fontMetrics().elidedText(part.name + ' ' + formatSize(part.bytes), Qt::ElideMiddle, words.width()));
    }
}

}  // namespace danlu
