#include "ui/dataset/dataset_charts.h"

#include <qcustomplot.h>

#include "app/preferences/language.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QString describeDurationRange(int range) {
    if (range == 0) return Tr::tr("Images");
    if (range == 1) return Tr::tr("Under %1 s").arg(kDurationEdges.front());
    if (range == kDurationRanges - 1) return Tr::tr("%1 s or more").arg(kDurationEdges.back());
    return Tr::tr("%1 to %2 s").arg(kDurationEdges.at(range - 2)).arg(kDurationEdges.at(range - 1));
}

}  // namespace

/// Named bars from the top down, each with its figure at its end.
class BarChart : public QCustomPlot {
public:
    struct Bar {
        QString name;
        double length = 0;
        QString figure;
        /// A bar that sums up the rest has none, and cannot be picked.
        std::optional<ItemGroup> items;
    };
    using Bars = QList<Bar>;

    BarChart(const char* name, std::function<void(const ItemGroup&)> pick) : m_bars(new QCPBars(yAxis, xAxis)) {
        setObjectName(name);
        setBackground(theme().card);
        m_bars->setPen(Qt::NoPen);
        m_bars->setBrush(theme().wash(theme().accent, 0.75F));
        m_bars->setWidth(0.62);
        xAxis->setVisible(false);
        yAxis->setRangeReversed(true);
        yAxis->setBasePen(QPen(theme().border, 0));
        yAxis->setTickPen(Qt::NoPen);
        yAxis->setSubTicks(false);
        yAxis->grid()->setVisible(false);
        yAxis->setTickLabelFont(fontFor(TextRole::Caption));
        yAxis->setTickLabelColor(theme().muted);
        axisRect()->setMinimumMargins({});
        connect(this, &QCustomPlot::mouseRelease, this, [this, pick = std::move(pick)](const QMouseEvent* event) {
            const int bar = qRound(yAxis->pixelToCoord(event->position().y()));
            // A copy, since picking may set other bars.
            if (const std::optional<ItemGroup> items = m_shown.value(bar).items) pick(*items);
        });
        setCursor(Qt::PointingHandCursor);
    }

    void setBars(const Bars& bars) {
        constexpr int kBarPitch = 26;
        constexpr int kWidestName = 160;
        const auto names = QSharedPointer<QCPAxisTickerText>::create();
        m_bars->data()->clear();
        clearItems();
        m_shown = bars;
        QStringList spoken;
        double most = 1;
        for (int index = 0; index < bars.size(); ++index) {
            const auto& [name, length, figure, items] = bars.at(index);
            names->addTick(index, fontMetrics().elidedText(name, Qt::ElideMiddle, kWidestName));
            m_bars->addData(index, length);
            addFigure(index, length, figure);
            spoken << Tr::tr("%1: %2").arg(name, figure);
            most = std::max(most, length);
        }
        setAccessibleName(spoken.join('\n'));
        yAxis->setTicker(names);
        yAxis->setRange(-0.5, std::max<double>(bars.size(), 1) - 0.5);
        xAxis->setRange(0, most * 1.35);
        setFixedHeight(kBarPitch * std::max(static_cast<int>(bars.size()), 1));
        replot(rpQueuedReplot);
    }

private:
    void addFigure(int index, double length, const QString& figure) {
        auto* text = new QCPItemText(this);
        text->position->setCoords(length, index);
        text->setPositionAlignment(Qt::AlignLeft | Qt::AlignVCenter);
        text->setPadding({space::kSmall, 0, 0, 0});
        text->setFont(fontFor(TextRole::Caption));
        text->setColor(theme().text);
        text->setText(figure);
        text->setClipToAxisRect(false);
    }

    QCPBars* m_bars;
    Bars m_shown;
};

DatasetCharts::DatasetCharts(ChartStyle style, const std::function<void(const ItemGroup&)>& pick)
    : m_style(std::move(style)),
      m_groupChart(new BarChart(m_style.objectName, pick)),
      m_durationChart(new BarChart("duration-chart", pick)) {
    const auto section = [](const QString& title, const QString& hint, QWidget* chart) {
        return group(
            column({column({label(title, TextRole::Strong), elidedLabel(hint, TextRole::Caption)}, 0), chart, grow()}));
    };
    QBoxLayout* charts = row({grow(section(m_style.title, m_style.hint, m_groupChart), 3),
                              grow(section(Tr::tr("Durations"), Tr::tr("Items that train"), m_durationChart), 2)},
                             space::kLarge);
    charts->setContentsMargins(space::kSmall, space::kSmall, space::kSmall, space::kSmall);
    setLayout(column({scrolling(charts)}));
    m_durationChart->parentWidget()->setVisible(m_style.hasDurations);
}

void DatasetCharts::setSummary(const DatasetSummary& summary) {
    showGroups(summary);
    showDurations(summary);
}

void DatasetCharts::showGroups(const DatasetSummary& summary) {
    constexpr qsizetype kMostBars = 30;
    BarChart::Bars bars;
    double others = 0;
    for (const ChartStyle::Bar& bar : m_style.bars(summary)) {
        if (bars.size() == kMostBars) {
            others += bar.length;
        } else {
            bars.push_back({bar.label, bar.length, m_style.formatLength(bar.length), bar.group});
        }
    }
    if (others > 0) bars.push_back({Tr::tr("Others"), others, m_style.formatLength(others)});
    m_groupChart->setBars(bars);
}

void DatasetCharts::showDurations(const DatasetSummary& summary) {
    BarChart::Bars bars;
    for (int range = m_style.hasStills ? 0 : 1; range < kDurationRanges; ++range) {
        const ItemGroup items = durationGroup(summary, range);
        // Nothing that trains is longer than the limit, and an item of just that length is rare.
        const bool isPastLimit =
            m_style.longestSeconds && range > 1 && kDurationEdges.at(range - 2) >= *m_style.longestSeconds;
        if (isPastLimit && items.count == 0) break;
        bars.push_back({items.name, static_cast<double>(items.count), QString::number(items.count), items});
    }
    m_durationChart->setBars(bars);
}

ItemGroup durationGroup(const DatasetSummary& summary, int range) {
    return {describeDurationRange(range), summary.durations.at(range),
            [range](const DatasetItem& item) { return item.usable && durationRangeOf(item) == range; }};
}

}  // namespace danlu
