#pragma once

#include <QComboBox>
#include <QListWidget>
#include <QWidget>

#include "app/jobs/job_monitor.h"
#include "ui/media/presentation.h"

namespace danlu {

/// One prompt's first preview playing beside its latest, or beside the step picked from the strip below them.
/// A voice's stand below its reference.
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
    void markBest();
    void showPair();

    const JobMonitor& m_job;
    PreviewPresentation m_presentation;
    int m_runs = 0;
    QComboBox* m_prompts = new QComboBox;
    PreviewView* m_first;
    PreviewView* m_chosen;
    PreviewView* m_reference = nullptr;
    QListWidget* m_strip = new QListWidget;
    QWidget* m_content = nullptr;
    QWidget* m_empty = nullptr;
    Background m_thumbnails;
};

}  // namespace danlu
