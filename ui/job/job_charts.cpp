#include "ui/job/job_charts.h"

#include <algorithm>
#include <cmath>

#include "app/format.h"
#include "app/jobs/job_files.h"
#include "app/preferences/language.h"
#include "ui/job/hardware_card.h"
#include "ui/media/presentation.h"
#include "ui/widgets/chart.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"
#include "ui/widgets/memory_bars.h"

namespace danlu {
namespace {

/// QCustomPlot draws a width of exactly 1 as one device pixel, which all but vanishes on a dense screen.
constexpr double kThinLine = 1.1;

int lastStep(const JobProgress& progress) {
    return std::max(progress.totalSteps, progress.step);
}

/// What is measured at every step, and now and then on the held-out samples.
struct Score {
    const char* name;
    const char* noteName;
    QString title;
    const Curve* raw;
    const Curve* smoothed;
    const Curve* validation;
    Chart::Format format;
    std::optional<double> ceiling;
};

QString latestOf(const Score& score) {
    if (score.raw->empty()) return {};
    const auto last = [&](const Curve* curve) { return score.format(curve->points().back().value); };
    if (score.validation->empty()) return Tr::tr("latest %1 · smoothed %2").arg(last(score.raw), last(score.smoothed));
    return Tr::tr("smoothed %1 · validation %2").arg(last(score.smoothed), last(score.validation));
}

QString formatShare(double share) {
    return std::isnan(share) ? formatMetric(share) : formatMetric(100 * share) + '%';
}

RankMemory rankAt(const JobProgress& progress, int index) {
    if (progress.plan && index < std::ssize(progress.plan->ranks)) return progress.plan->ranks.at(index);
    return {.name = Tr::tr("Device %1").arg(index).toStdString()};
}

QLabel* cornerNote(const char* name) {
    QLabel* note = elidedLabel({}, TextRole::Muted);
    note->setObjectName(name);
    note->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    return note;
}

void showMemory(const JobProgress& progress, Chart* chart, MemoryBars& devices) {
    QList<Chart::Line> lines;
    QList<MemoryBars::Bar> bars;
    double predicted = 0;
    for (int index = 0; index < std::ssize(progress.peakBytes); ++index) {
        const Curve& curve = progress.peakBytes.at(index);
        const RankMemory rank = rankAt(progress, index);
        const QString name = QString::fromStdString(rank.name);
        const QColor color = theme().series.at(index % theme().series.size());
        // Equal cards draw the same line, so every other one is dashed to let the one below show through.
        lines.append({name, &curve, color, 2, index % 2 == 0 ? Qt::SolidLine : Qt::DashLine});
        if (progress.plan && index < std::ssize(progress.plan->chosen.peakBytes))
            predicted = std::max(predicted, static_cast<double>(progress.plan->chosen.peakBytes.at(index)));
        // After a resume on fewer devices, the others' curves end earlier.
        if (curve.empty() || curve.points().back().step != progress.loss.points().back().step) continue;
        const double peak = curve.points().back().value;
        MemoryBars::Bar bar{name, formatSize(std::llround(peak)), 0, color};
        if (rank.capacityBytes > 0) {
            bar.figure = Tr::tr("%1 of %2").arg(bar.figure, formatSize(rank.capacityBytes));
            bar.fraction = peak / static_cast<double>(rank.capacityBytes);
        }
        bars << bar;
    }
    QList<Chart::Mark> marks;
    if (predicted > 0) marks.append({Tr::tr("predicted %1").arg(formatSize(std::llround(predicted))), predicted});
    if (chart != nullptr) chart->setContent(lines, lastStep(progress), marks);
    devices.setBars(bars);
}

QWidget* scoreCard(const JobMonitor& job, const Score& score) {
    auto* chart = new Chart(score.name, score.format);
    chart->setCeiling(score.ceiling);
    QLabel* latest = cornerNote(score.noteName);
    auto* legend = new ChartLegend;
    followJob(job, chart, [=, &job] {
        QList<Chart::Line> lines{{score.title, score.raw, theme().wash(theme().accent, 0.4F), kThinLine},
                                 {Tr::tr("Smoothed"), score.smoothed, theme().accent}};
        QList<Chart::Mark> marks;
        if (!score.validation->empty()) {
            lines.append({Tr::tr("Validation"), score.validation, theme().info, 2, Qt::DashLine});
            // The best step may be of a network that has no such score.
            if (const auto best = job.progress().best(checkpointsOf(job.folder()));
                best && score.validation->nearest(best->step).step == best->step)
                marks.append(
                    {Tr::tr("best: step %1").arg(best->step), score.validation->nearest(best->step).value, best->step});
        }
        chart->setDivider(job.progress().secondPartFrom);
        chart->setContent(lines, lastStep(job.progress()), marks);
        lines.first().name = Tr::tr("Each step");
        legend->setLines(lines);
        latest->setText(latestOf(score));
    });
    return chartCard(score.title, chart, latest, legend);
}

QWidget* timeSplitBars(const JobMonitor& job) {
    auto* bars = new MemoryBars(3);
    bars->setObjectName("time-split");
    bars->setToolTip(
        Tr::tr("Where the time of this run's steps has gone: computing, waiting for other devices or for "
               "offloaded memory, and waiting for samples."));
    followJob(job, bars, [=, &job] {
        const auto [compute, communication, data] = job.progress().timeSplit;
        const double total = compute + communication + data;
        const auto bar = [&](const QString& name, double seconds, const QColor& color) {
            return MemoryBars::Bar{name, QString("%1%").arg(std::lround(100 * seconds / total)), seconds / total,
                                   color};
        };
        if (total <= 0) return bars->setBars({});
        bars->setBars({bar(Tr::tr("Compute"), compute, theme().series.at(0)),
                       bar(Tr::tr("Transfers"), communication, theme().series.at(1)),
                       bar(Tr::tr("Data waits"), data, theme().series.at(2))});
    });
    return bars;
}

QWidget* curveCard(const JobMonitor& job, const char* name, const QString& title, const Curve& curve,
                   const Chart::Format& format, QWidget* footer = nullptr) {
    auto* chart = new Chart(name, format);
    chart->includeZero();
    QLabel* latest = cornerNote("latest");
    followJob(job, chart, [=, &job, &curve] {
        chart->setContent({{title, &curve, theme().series.first(), kThinLine}}, lastStep(job.progress()));
        latest->setText(curve.empty() ? QString() : format(curve.points().back().value));
    });
    return chartCard(title, chart, latest, footer);
}

}  // namespace

QString formatMetric(double value) {
    return std::isnan(value) ? QString("–") : QString::number(value, 'g', 3);
}

void followJob(const JobMonitor& job, QWidget* owner, const std::function<void()>& refresh) {
    QObject::connect(&job, &JobMonitor::changed, owner, refresh);
    refresh();
}

QWidget* lossCard(const JobMonitor& job) {
    const JobProgress& progress = job.progress();
    return scoreCard(job, {"loss-chart", "latest-loss", Tr::tr("Loss"), &progress.loss, &progress.smoothedLoss,
                           &progress.validationLoss, formatMetric, std::nullopt});
}

bool hasAccuracy(const JobMonitor& job) {
    return presentationOf(job.medium()).results.mayHaveAccuracy && job.mayPredictTokens();
}

QWidget* accuracyCard(const JobMonitor& job) {
    const JobProgress& progress = job.progress();
    return scoreCard(job, {"accuracy-chart", "latest-accuracy", Tr::tr("Accuracy"), &progress.accuracy,
                           &progress.smoothedAccuracy, &progress.validationAccuracy, formatShare, 1.0});
}

QWidget* memoryCard(const JobMonitor& job) {
    auto* chart = new Chart(
        "memory-chart", [](double bytes) { return formatSize(std::llround(bytes)).replace(".0 ", " "); }, 1024);
    chart->includeZero();
    auto* devices = new MemoryBars(2);
    followJob(job, chart, [=, &job] { showMemory(job.progress(), chart, *devices); });
    return chartCard(Tr::tr("Peak memory per device"), chart, nullptr, devices);
}

QWidget* memoryGauge(const JobMonitor& job) {
    auto* devices = new MemoryBars(2);
    QWidget* gauge = card(column({label(Tr::tr("Peak memory per device"), TextRole::Strong), devices}), space::kMedium);
    const auto refresh = [=, &job] {
        showMemory(job.progress(), nullptr, *devices);
        gauge->setHidden(job.progress().peakBytes.empty());
    };
    QObject::connect(&job, &JobMonitor::changed, gauge, refresh);
    QTimer::singleShot(0, gauge, refresh);  // Once it has a parent, or it would open as a window.
    return gauge;
}

QWidget* chartsTab(const JobMonitor& job) {
    const JobProgress& progress = job.progress();
    QList<QWidget*> cards{
        lossCard(job),
        memoryCard(job),
        curveCard(job, "rate-chart", Tr::tr("Learning rate"), progress.learningRate, formatMetric),
        curveCard(job, "norm-chart", Tr::tr("Gradient norm"), progress.gradientNorm, formatMetric),
        curveCard(job, "speed-chart", Tr::tr("Time per step"), progress.seconds, formatDuration, timeSplitBars(job)),
        hardwareCard(job)};
    if (hasAccuracy(job)) cards.insert(1, accuracyCard(job));
    auto* grid = new QGridLayout;
    grid->setContentsMargins({});
    grid->setSpacing(space::kMedium);
    for (int index = 0; index < cards.size(); ++index) {
        grid->addWidget(cards.at(index), index / 2, index % 2);
        grid->setColumnStretch(index % 2, 1);
        grid->setRowMinimumHeight(index / 2, index / 2 <= (hasAccuracy(job) ? 1 : 0) ? 200 : 140);
        grid->setRowStretch(index / 2, 1);
    }
    return scrolling(grid);
}

}  // namespace danlu
