#pragma once

#include <QWidget>

#include "protocol/plan_report.h"

namespace danlu {

/// For each device, what its memory will hold, stacked against its capacity; below them, the key to the colours.
class MemoryStack : public QWidget {
public:
    MemoryStack();

    void setRanks(std::vector<RankMemory> ranks);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    [[nodiscard]] int rowHeight() const;
    void drawRank(QPainter& painter, const RankMemory& rank, int top) const;

    std::vector<RankMemory> m_ranks;
};

}  // namespace danlu
