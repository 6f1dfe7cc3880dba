#include "ui/history/comparison.h"

#include <QComboBox>
#include <algorithm>
#include <array>

#include "app/preferences/language.h"
#include "ui/job/job_charts.h"
#include "ui/widgets/chart.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

constexpr std::array kCurves{&JobProgress::smoothedLoss, &JobProgress::validationLoss, &JobProgress::smoothedAccuracy,
                             &JobProgress::learningRate, &JobProgress::gradientNorm,   &JobProgress::seconds};

QColor colorAt(std::size_t index) {
    return theme().series.at(static_cast<int>(index) % theme().series.size());
}

}  // namespace

Comparison::Comparison(JobHistory& history, const std::vector<fs::path>& folders) {
    for (const fs::path& folder : folders) {
        m_jobs.push_back(history.open(folder));
        m_names << history.recordOf(folder).title();
    }
    setLayout(column({grow(buildCurves(), 3), grow(buildDifferences(), 2)}, space::kMedium));
}

QWidget* Comparison::buildCurves() {
    auto* metric = new QComboBox;
    metric->setObjectName("metric");
    metric->setAccessibleName(Tr::tr("Curve"));
    metric->addItems({Tr::tr("Smoothed loss"), Tr::tr("Validation loss"), Tr::tr("Accuracy"), Tr::tr("Learning rate"),
                      Tr::tr("Gradient norm"), Tr::tr("Time per step")});
    auto* chart = new Chart("comparison-chart", formatMetric);
    const auto draw = [this, metric, chart] {
        const auto curve = kCurves.at(metric->currentIndex());
        chart->setCeiling(curve == &JobProgress::smoothedAccuracy ? std::optional(1.0) : std::nullopt);
        QList<Chart::Line> lines;
        int lastStep = 0;
        for (std::size_t index = 0; index < m_jobs.size(); ++index) {
            const JobProgress& progress = m_jobs[index]->progress();
            // A clone draws the same curve, so every other one is dashed to let the one below show through.
            lines.append({m_names.at(lines.size()), &(progress.*curve), colorAt(index), 2,
                          index % 2 == 0 ? Qt::SolidLine : Qt::DashLine});
            lastStep = std::max(lastStep, progress.step);
        }
        chart->setContent(lines, lastStep);
    };
    connect(metric, &QComboBox::currentIndexChanged, chart, draw);
    for (const auto& job : m_jobs) followJob(*job, chart, draw);
    return chartCard(Tr::tr("Curves"), chart, group(row({grow(), metric})));
}

QWidget* Comparison::buildDifferences() const {
    auto* grid = new QGridLayout;
    grid->setContentsMargins({});
    grid->setHorizontalSpacing(space::kPage);
    grid->addWidget(label(Tr::tr("Settings that differ"), TextRole::Strong), 0, 0);
    for (int index = 0; index < m_names.size(); ++index) {
        QLabel* name = elidedLabel("● " + m_names.at(index), TextRole::Strong);
        setTextColor(*name, colorAt(index));
        grid->addWidget(name, 0, index + 1);
        grid->setColumnStretch(index + 1, 1);
    }
    auto given = m_jobs.front()->settings();
    for (const auto& job : m_jobs) given.update(job->settings());
    for (const Setting& setting : settingsWith(given)) {
        const auto isAsFirst = [&](const auto& job) {
            return job->setting(setting.key) == m_jobs.front()->setting(setting.key);
        };
        if (setting.key == "output" || std::ranges::all_of(m_jobs, isAsFirst)) continue;
        const int line = grid->rowCount();
        grid->addWidget(label(say(setting.label()), TextRole::Muted), line, 0);
        for (int index = 0; index < m_names.size(); ++index) {
            const QString text = m_jobs.at(index)->setting(setting.key).described();
            QLabel* value = elidedLabel(text.isEmpty() ? "–" : text);
            value->setObjectName(QString::fromStdString(setting.key));
            grid->addWidget(value, line, index + 1);
        }
    }
    if (grid->rowCount() == 1) grid->addWidget(label(Tr::tr("All settings are the same."), TextRole::Muted), 1, 0);
    return card(column({scrolling(column({grid, grow()}))}));
}

}  // namespace danlu
