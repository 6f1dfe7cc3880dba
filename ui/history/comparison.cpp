#include "ui/history/comparison.h"

#include <QComboBox>
#include <algorithm>
#include <array>

#include "app/jobs/job_words.h"
#include "app/preferences/language.h"
#include "ui/job/job_charts.h"
#include "ui/job/results/result_board.h"
#include "ui/widgets/chart.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"
#include "ui/widgets/tabs.h"

namespace danlu {
namespace {

constexpr std::array kCurves{&JobProgress::smoothedLoss, &JobProgress::validationLoss, &JobProgress::smoothedAccuracy,
                             &JobProgress::learningRate, &JobProgress::gradientNorm,   &JobProgress::seconds};

QColor colorAt(std::size_t index) {
    return theme().series.at(static_cast<int>(index) % theme().series.size());
}

}  // namespace

ComparisonPage::ComparisonPage(Workspace& workspace, Navigator& navigator, const std::vector<fs::path>& folders) {
    JobHistory& history = workspace.history;
    for (const fs::path& folder : folders) {
        const Submission submission = readSubmission(m_jobs.emplace_back(history.open(folder))->folder());
        m_names << history.recordOf(folder).title();
        m_origins << (submission.parent.empty() ? QString()
                                                : Tr::tr("Branched from %1 at step %2")
                                                      .arg(history.recordOf(submission.parent).title(),
                                                           QString::number(submission.parentStep)));
    }
    auto* tabs = new Tabs(
        {{"tab-previews", Tr::tr("Previews"),
          [this, &workspace, &navigator] { return buildPreviews(workspace, navigator); }},
         {"tab-curves", Tr::tr("Curves and settings"),
          [this] { return group(column({grow(buildCurves(), 3), grow(buildDifferences(), 2)}, space::kMedium)); }}},
        m_tab);
    QPushButton* back = button("back", Tr::tr("Back to the list"), [&navigator] { navigator.showPage(Page::History); });
    layOutPage(*this, {row({label(Tr::tr("Compare"), TextRole::Title), grow(), back}), grow(tabs)});
}

ComparisonPage::~ComparisonPage() {
    qDeleteAll(findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
}

QLabel* ComparisonPage::nameLabel(int index) const {
    QLabel* name = elidedLabel("● " + m_names.at(index), TextRole::Strong);
    setTextColor(*name, colorAt(index));
    return name;
}

QWidget* ComparisonPage::buildPreviews(Workspace& workspace, Navigator& navigator) const {
    if (m_jobs.size() == 1) return new ResultBoard(workspace, navigator, {{m_jobs.front().get()}});
    const std::vector<std::string> keys = differingKeys(m_jobs, true);
    std::vector<ResultBoard::Entry> entries;
    for (int index = 0; const auto& job : m_jobs) {
        QStringList facts{m_origins.at(index)};
        for (const std::string& key : keys) facts << job->setting(key).label() + ' ' + describeSetting(*job, key);
        facts.removeAll(QString());
        QLabel* differences = elidedLabel(facts.join(" · "), TextRole::Caption);
        differences->setObjectName(QString("job-%1-facts").arg(index));
        QLabel* name = nameLabel(index++);
        for (QLabel* line : {name, differences}) line->setAlignment(Qt::AlignCenter);
        entries.push_back({job.get(), group(column({name, differences}, 0))});
    }
    return new ResultBoard(workspace, navigator, entries);
}

QWidget* ComparisonPage::buildCurves() {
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

QWidget* ComparisonPage::buildDifferences() const {
    auto* grid = new QGridLayout;
    grid->setContentsMargins({});
    grid->setHorizontalSpacing(space::kPage);
    grid->addWidget(label(Tr::tr("Settings that differ"), TextRole::Strong), 0, 0);
    for (int index = 0; index < m_names.size(); ++index) {
        grid->addWidget(nameLabel(index), 0, index + 1);
        grid->setColumnStretch(index + 1, 1);
        if (!m_origins.at(index).isEmpty())
            grid->addWidget(elidedLabel(m_origins.at(index), TextRole::Caption), 1, index + 1);
    }
    const std::vector<std::string> keys = differingKeys(m_jobs, false);
    for (const std::string& key : keys) {
        const int line = grid->rowCount();
        grid->addWidget(label(m_jobs.front()->setting(key).label(), TextRole::Muted), line, 0);
        for (int index = 0; index < m_names.size(); ++index) {
            QLabel* value = elidedLabel(describeSetting(*m_jobs.at(index), key));
            value->setObjectName(QString::fromStdString(key));
            grid->addWidget(value, line, index + 1);
        }
    }
    if (keys.empty()) grid->addWidget(label(Tr::tr("All settings are the same."), TextRole::Muted), 1, 0);
    return card(column({scrolling(column({grid, grow()}))}));
}

}  // namespace danlu
