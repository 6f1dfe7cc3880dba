#pragma once

#include <QComboBox>
#include <QWidget>
#include <array>

#include "app/workspace.h"
#include "ui/shell/navigator.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/preview_view.h"

namespace danlu {

/// Two checkpoints side by side on one prompt and seed, each with the ways to take it further.
class CheckpointsTab : public QWidget {
public:
    CheckpointsTab(Workspace& workspace, Navigator& navigator, const JobMonitor& job);

private:
    struct Side {
        QComboBox* steps = nullptr;
        PreviewView* player = nullptr;
        QPushButton* send = nullptr;
        QPushButton* more = nullptr;
        /// An entry of `more`, or null if the job has nothing to merge.
        QAction* merge = nullptr;

        [[nodiscard]] int step() const { return steps->currentData().toInt(); }
    };

    QLayout* buildSide(Side& side, const char* name, const char* player);
    void buildActions(Side& side);
    /// A video LoRA lies ready in each checkpoint. Anything else is put together by the engine.
    [[nodiscard]] bool copiesAdapters() const;
    [[nodiscard]] QString jobTitle() const;
    [[nodiscard]] Trial trialOf(const Side& side) const { return {side.step(), m_prompt->currentText().simplified()}; }
    [[nodiscard]] fs::path filesOf(int step) const;
    void listChoices();
    void showClips();
    void showExport();
    void generate();
    void orderExport(const ExportOrder& order);
    void copyAdapters(int step, const fs::path& folder);
    void sendToComfy(int step, bool askForFolder);
    void branch(int step);

    Workspace& m_workspace;
    Navigator& m_navigator;
    const JobMonitor& m_job;
    QComboBox* m_prompt = new QComboBox;
    QPushButton* m_generate = nullptr;
    QPushButton* m_average = nullptr;
    QPushButton* m_showExport = nullptr;
    PreviewView* m_reference = nullptr;
    Banner* m_notice = new Banner("trial-notice");
    Banner* m_result = new Banner("export-result");
    std::array<Side, 2> m_sides;
    std::map<int, QString> m_titles;
};

}  // namespace danlu
