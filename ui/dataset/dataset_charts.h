#pragma once

#include <QWidget>
#include <functional>

#include "ui/dataset/dataset_presentation.h"

namespace danlu {

class BarChart;

/// How the items that train spread over their medium's groups, and over durations. A click on a bar asks for its items.
class DatasetCharts : public QWidget {
public:
    DatasetCharts(ChartStyle style, const std::function<void(const ItemGroup&)>& pick);

    void setSummary(const DatasetSummary& summary);

private:
    void showGroups(const DatasetSummary& summary);
    void showDurations(const DatasetSummary& summary);

    ChartStyle m_style;
    BarChart* m_groupChart;
    BarChart* m_durationChart;
};

/// The usable items of one of the summary's ranges of duration.
ItemGroup durationGroup(const DatasetSummary& summary, int range);

}  // namespace danlu
