#include "ui/dataset/dataset_charts.h"

#include <qcustomplot.h>

#include "app/dataset/dataset_rows.h"
#include "app/preferences/language.h"
#include "dataset/sound/sound.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {

constexpr std::size_t kMostBars = 30;

/// Named bars from the top down, each with its figure at its end.
class BarChart : public QCustomPlot {
public:
    struct Bar {
        QString name;
        double length = 0;
        QString figure = QString::number(std::llround(length));
    };
    using Bars = QList<Bar>;

    BarChart(const char* name, std::function<void(int)> pick) : m_bars(new QCPBars(yAxis, xAxis)) {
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
            if (bar >= 0 && bar < m_bars->dataCount()) pick(bar);
        });
        setCursor(Qt::PointingHandCursor);
    }

    void setBars(const Bars& bars) {
        constexpr int kBarPitch = 26;
        constexpr int kWidestName = 160;
        const auto names = QSharedPointer<QCPAxisTickerText>::create();
        m_bars->data()->clear();
        clearItems();
        QStringList spoken;
        double most = 1;
        for (int index = 0; index < bars.size(); ++index) {
            const auto& [name, length, figure] = bars.at(index);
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
};

DatasetCharts::DatasetCharts(std::function<void(const Bucket&)> pickBucket, std::function<void(int)> pickDuration,
                             std::function<void(const std::string&)> pickSpeaker)
    : m_bucketChart(new BarChart("bucket-chart",
                                 [this, pick = std::move(pickBucket)](int bar) {
                                     if (bar < std::ssize(m_buckets)) pick(Bucket(m_buckets[bar]));
                                 })),
      m_speakerChart(new BarChart("speaker-chart",
                                  [this, pick = std::move(pickSpeaker)](int bar) {
                                      if (bar < std::ssize(m_speakers)) pick(std::string(m_speakers[bar]));
                                  })),
      m_durationChart(new BarChart("duration-chart",
                                   [this, pick = std::move(pickDuration)](int bar) { pick(bar + m_firstRange); })) {
    const auto section = [](const QString& title, const QString& hint, QWidget* chart) {
        return group(
            column({column({label(title, TextRole::Strong), elidedLabel(hint, TextRole::Caption)}, 0), chart, grow()}));
    };
    QBoxLayout* charts =
        row({grow(section(Tr::tr("Buckets"), Tr::tr("Samples by width × height × frames"), m_bucketChart), 3),
             grow(section(Tr::tr("Speakers"), Tr::tr("Time that trains"), m_speakerChart), 3),
             grow(section(Tr::tr("Durations"), Tr::tr("Items that train"), m_durationChart), 2)},
            space::kLarge);
    charts->setContentsMargins(space::kSmall, space::kSmall, space::kSmall, space::kSmall);
    setLayout(column({scrolling(charts)}));
}

void DatasetCharts::setSummary(const DatasetSummary& summary, Medium medium) {
    const bool isVoice = medium == Medium::Voice;
    m_bucketChart->parentWidget()->setVisible(!isVoice);
    m_speakerChart->parentWidget()->setVisible(isVoice);
    isVoice ? showSpeakers(summary) : showBuckets(summary);
    m_firstRange = isVoice ? 1 : 0;
    BarChart::Bars bars;
    for (int range = m_firstRange; range < kDurationRanges; ++range) {
        // No recording that trains is longer, and one of just that length is rare.
        if (isVoice && range > 1 && kDurationEdges.at(range - 2) >= kLongestRecordingSeconds &&
            summary.durations.at(range) == 0)
            break;
        bars.push_back({describeDurationRange(range), static_cast<double>(summary.durations.at(range))});
    }
    m_durationChart->setBars(bars);
}

void DatasetCharts::showSpeakers(const DatasetSummary& summary) {
    BarChart::Bars bars;
    m_speakers.clear();
    double others = 0;
    for (const auto& [name, total] : longestSpeakers(summary)) {
        if (m_speakers.size() == kMostBars) {
            others += total.seconds;
        } else {
            m_speakers.push_back(name);
            bars.push_back({QString::fromStdString(name), total.seconds, formatHours(total.seconds)});
        }
    }
    if (others > 0) bars.push_back({Tr::tr("Others"), others, formatHours(others)});
    m_speakerChart->setBars(bars);
}

void DatasetCharts::showBuckets(const DatasetSummary& summary) {
    BarChart::Bars bars;
    m_buckets.clear();
    int others = 0;
    for (const auto& [bucket, count] : fullestBuckets(summary)) {
        if (m_buckets.size() == kMostBars) {
            others += count;
        } else {
            m_buckets.push_back(bucket);
            bars.push_back({formatBucket(bucket), static_cast<double>(count)});
        }
    }
    if (others > 0) bars.push_back({Tr::tr("Others"), static_cast<double>(others)});
    m_bucketChart->setBars(bars);
}

std::vector<std::pair<Bucket, int>> fullestBuckets(const DatasetSummary& summary) {
    std::vector<std::pair<Bucket, int>> buckets(summary.buckets.rbegin(), summary.buckets.rend());
    std::ranges::sort(buckets, std::greater(), [](const auto& entry) { return std::pair(entry.second, entry.first); });
    return buckets;
}

std::vector<std::pair<std::string, SpeakerTotal>> longestSpeakers(const DatasetSummary& summary) {
    std::vector<std::pair<std::string, SpeakerTotal>> speakers(summary.speakers.begin(), summary.speakers.end());
    std::ranges::sort(speakers, [](const auto& a, const auto& b) {
        return std::tie(b.second.seconds, a.first) < std::tie(a.second.seconds, b.first);
    });
    return speakers;
}

QString describeDurationRange(int range) {
    if (range == 0) return Tr::tr("Images");
    if (range == 1) return Tr::tr("Under %1 s").arg(kDurationEdges.front());
    if (range == kDurationRanges - 1) return Tr::tr("%1 s or more").arg(kDurationEdges.back());
    return Tr::tr("%1 to %2 s").arg(kDurationEdges.at(range - 2)).arg(kDurationEdges.at(range - 1));
}

}  // namespace danlu
