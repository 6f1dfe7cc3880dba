#pragma once

#include <QWidget>

#include "app/jobs/plan_summary.h"

namespace danlu {

/// For each device, what its memory will hold, stacked against its capacity; below them, the key to the colours.
class MemoryStack : public QWidget {
public:
    MemoryStack();

    void setRanks(std::vector<PlanSummary::Rank> ranks);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    [[nodiscard]] int rowHeight() const;
    void drawRank(QPainter& painter, const PlanSummary::Rank& rank, int top) const;

    std::vector<PlanSummary::Rank> m_ranks;
};

}  // namespace danlu
