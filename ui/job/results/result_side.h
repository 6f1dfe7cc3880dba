#pragma once

#include <QComboBox>

#include "app/workspace.h"
#include "ui/job/results/star_button.h"
#include "ui/shell/navigator.h"
#include "ui/widgets/preview_view.h"

namespace danlu {

/// One of a job's steps: what it makes of a prompt, and the ways to take it further.
class ResultSide : public QWidget {
public:
    struct Options {
        /// The list of steps is called NAME-step, and the view NAME-clip.
        std::string name;
        /// Stands above the rest. A side that has one is laid out to be narrow.
        QWidget* heading = nullptr;
        /// Without one, it shows the latest step as new ones come, until the user picks another.
        std::optional<int> step;
        /// Is called when the step or its star has changed.
        std::function<void()> changed;
    };

    /// The job and `outcome` must outlive it.
    ResultSide(Workspace& workspace, Navigator& navigator, const JobMonitor& job, Banner& outcome, Options options);

    [[nodiscard]] const JobMonitor& job() const { return m_job; }
    [[nodiscard]] int step() const { return m_steps->currentData().toInt(); }
    /// Nothing happens if the job has no such step.
    void setStep(int step);

    /// Catches up with the job's checkpoints.
    void listSteps();
    /// Shows that trial of its own step. Returns whether it is missing and could be made.
    bool present(Trial trial);

private:
    void buildActions(Navigator& navigator, Banner& outcome);
    [[nodiscard]] fs::path files() const;

    Workspace& m_workspace;
    const JobMonitor& m_job;
    std::optional<int> m_wantedStep;
    QComboBox* m_steps = new QComboBox;
    PreviewView* m_player;
    StarButton* m_star;
    QPushButton* m_send = nullptr;
    QPushButton* m_more = nullptr;
    /// An entry of `m_more`, or null if the job has nothing to merge.
    QAction* m_merge = nullptr;
    std::map<int, QString> m_titles;
};

}  // namespace danlu
