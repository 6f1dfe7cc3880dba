#pragma once

#include <QSortFilterProxyModel>
#include <QTreeView>
#include <QWidget>
#include <set>

#include "app/workspace.h"
#include "ui/shell/navigator.h"

namespace danlu {

/// The history as a table. A click or Enter opens a job; the context menu clones it, takes it off the list or deletes
/// it.
class JobTable : public QWidget {
public:
    JobTable(Workspace& workspace, Navigator& navigator);

    /// Shows only the jobs with `text` in their name, notes, status or model.
    void setFilter(const QString& text);
    /// Shows the Disk column, and gives each job a box, which a click or the space bar ticks.
    void offerTicks(std::function<void()> changed);
    [[nodiscard]] std::vector<fs::path> ticked() const { return {m_ticked.begin(), m_ticked.end()}; }
    [[nodiscard]] bool hasTicks() const { return m_ticksChanged != nullptr; }
    [[nodiscard]] bool isTicked(const fs::path& folder) const { return m_ticked.contains(folder); }

protected:
    void resizeEvent(QResizeEvent* event) override;
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void addMenu(Workspace& workspace, Navigator& navigator);
    void toggle(const QModelIndex& index);

    QSortFilterProxyModel* m_filter;
    QTreeView* m_view;
    std::set<fs::path> m_ticked;
    std::function<void()> m_ticksChanged;
};

}  // namespace danlu
