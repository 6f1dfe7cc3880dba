#pragma once

#include <QComboBox>
#include <QDoubleSpinBox>

#include "ui/job/results/result_side.h"
#include "ui/job/results/trial_status.h"

namespace danlu {

/// Steps side by side on one prompt, strength and seed: two of one job, or one of each of several.
class ResultBoard : public QWidget {
public:
    struct Entry {
        /// It must outlive the board.
        const JobMonitor* job = nullptr;
        /// Tells the jobs apart, if there are several.
        QWidget* heading = nullptr;
    };

    ResultBoard(Workspace& workspace, Navigator& navigator, const std::vector<Entry>& entries);

private:
    QLayout* buildQuestion();
    QWidget* buildSides(Navigator& navigator, const std::vector<Entry>& entries);
    /// Its step is left at 0.
    [[nodiscard]] Trial question() const;
    void offerPrompt(const QString& prompt);
    void listPrompts();
    void listEarlierTrials();
    /// Asks it again, and shows the steps that it was tried on.
    void recall(const Trial& trial);
    void refresh();
    void generate();

    Workspace& m_workspace;
    std::vector<const JobMonitor*> m_jobs;
    QComboBox* m_prompt = new QComboBox;
    QDoubleSpinBox* m_strength = new QDoubleSpinBox;
    /// A spin box of integers cannot hold every seed.
    QDoubleSpinBox* m_seed = new QDoubleSpinBox;
    bool m_isSeedChosen = false;
    QPushButton* m_generate = nullptr;
    QPushButton* m_earlier = nullptr;
    QPushButton* m_average = nullptr;
    PreviewView* m_reference = nullptr;
    TrialStatus* m_status;
    Banner* m_outcome = nullptr;
    std::vector<ResultSide*> m_sides;
};

}  // namespace danlu
