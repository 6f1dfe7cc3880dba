#pragma once

#include <QComboBox>
#include <QListWidget>
#include <QWidget>

#include "app/jobs/job_monitor.h"
#include "app/jobs/submission.h"
#include "ui/job/results/star_button.h"
#include "ui/media/presentation.h"

namespace danlu {

/// One prompt's first preview playing beside its latest, or beside the step picked from the strip below them.
/// A voice's stand below its reference, and two pictures share one view with a slider.
class PreviewPanel : public QWidget {
public:
    /// The job must outlive the panel.
    PreviewPanel(const JobMonitor& job, SoundDevice& sound);

private:
    using ByStep = std::map<int, JobProgress::Preview>;

    [[nodiscard]] const ByStep* chosenPreviews() const;
    void refresh();
    void listPrompts();
    void listSteps(bool afresh);
    void markSteps();
    /// What the others are compared with, and its title: the first, or in a branch its parent's at the fork.
    [[nodiscard]] std::pair<ClipFile, QString> startingPoint(const ByStep& previews) const;
    void showPair();

    const JobMonitor& m_job;
    Submission m_submission;
    std::unique_ptr<JobMonitor> m_parent;
    PreviewPresentation m_presentation;
    int m_runs = 0;
    QComboBox* m_prompts = new QComboBox;
    PreviewView* m_first;
    PreviewView* m_chosen;
    PreviewView* m_reference = nullptr;
    Banner* m_failure = new Banner("star-failure");
    StarButton* m_star = new StarButton(*m_failure, [this] { markSteps(); });
    QListWidget* m_strip = new QListWidget;
    QWidget* m_content = nullptr;
    QWidget* m_empty = nullptr;
    Background m_thumbnails;
};

}  // namespace danlu
