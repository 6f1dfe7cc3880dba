#pragma once

#include <QLineEdit>
#include <QWidget>

#include "app/workspace.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/facts.h"

namespace danlu {

/// The job's name and place, what trains and what is left out, when it ends, and which files result.
class ReviewStep : public QWidget {
public:
    explicit ReviewStep(Workspace& workspace);

private:
    QWidget* buildNaming();
    void refresh();
    [[nodiscard]] Facts::List whatTrains() const;
    [[nodiscard]] Facts::List whenItEnds(const JobForecast& forecast) const;
    [[nodiscard]] Facts::List whatIsKept(const JobForecast& forecast) const;
    [[nodiscard]] QString resultFiles(const JobForecast& forecast) const;
    [[nodiscard]] QString leftOut() const;

    JobDraft& m_draft;
    QLineEdit* m_name = new QLineEdit;
    QLabel* m_place = elidedLabel({}, TextRole::Muted);
    Banner* m_leftOut = new Banner("left-out");
    Facts* m_summary = new Facts("job-summary");
    Banner* m_verdict = new Banner("plan-verdict");
    Banner* m_downloads = new Banner("awaited-download");
    Banner* m_terms = new Banner("licence-terms");
    Facts* m_times = new Facts("job-times");
    QLabel* m_files = paragraph({}, TextRole::Strong);
    Facts* m_kept = new Facts("job-keeps");
    QWidget* m_downloadPlace = nullptr;
    QWidget* m_forecast = nullptr;
};

}  // namespace danlu
