#pragma once

#include <QLabel>

#include "app/workspace.h"
#include "ui/shell/navigator.h"

namespace danlu {

/// Several jobs side by side: what they make of one prompt, their curves, and the settings in which they differ.
class ComparisonPage : public QWidget {
public:
    /// Takes at least one listed job.
    ComparisonPage(Workspace& workspace, Navigator& navigator, const std::vector<fs::path>& folders);
    /// Its children read the jobs, so they go first.
    ~ComparisonPage() override;
    ComparisonPage(const ComparisonPage&) = delete;
    ComparisonPage& operator=(const ComparisonPage&) = delete;

private:
    [[nodiscard]] QWidget* buildPreviews(Workspace& workspace, Navigator& navigator) const;
    [[nodiscard]] QWidget* buildCurves();
    [[nodiscard]] QWidget* buildDifferences() const;
    [[nodiscard]] QLabel* nameLabel(int index) const;

    std::vector<std::shared_ptr<JobMonitor>> m_jobs;
    QStringList m_names;
    /// "From fox, step 200" for a branch, and otherwise empty.
    QStringList m_origins;
    int m_tab = 0;
};

}  // namespace danlu
