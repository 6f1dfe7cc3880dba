#pragma once

#include <QBoxLayout>
#include <QComboBox>
#include <QWidget>

#include "app/model_library.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"

// What the Models page and the wizard both show of downloads. Each follows the library.

namespace danlu {

class ListedMachine;

/// A warning if these releases are larger than the room for downloads; otherwise empty.
QString describeShortage(const ModelLibrary& library, const std::vector<std::string>& names);
/// The unusual terms of these releases' licences, a line each. A copy in another repository has its original's.
QString describeLicences(const ModelLibrary& library, const std::vector<std::string>& names);
/// The same, for those models of a job that a machine would have to download. Null stands for this computer.
QString describeLicencesOn(const ListedMachine* machine, const ModelLibrary& library,
                           const std::vector<fs::path>& models);
/// Where downloads go, the room there, and a button to choose another disk.
QWidget* downloadPlace(ModelLibrary& library);
/// Chooses among a release's smaller downloads. The choice holds for every release that has such a one.
QComboBox* editionBox(ModelLibrary& library, const ReleaseInfo& release);
/// The progress of the download that is running.
QLayout* runningTransfer(ModelLibrary& library);

/// All that it takes to download one model.
class DownloadPanel : public QWidget {
public:
    explicit DownloadPanel(ModelLibrary& library);

    /// Takes a release's name or any repository's. An empty one hides the panel.
    void setModel(const std::string& name);

private:
    void refresh();

    ModelLibrary& m_library;
    std::string m_name;
    QBoxLayout* m_edition;
    QPushButton* m_action = nullptr;
    QWidget* m_progress;
    QLabel* m_waiting = label({}, TextRole::Caption);
    Banner* m_failure = new Banner("download-failure");
};

}  // namespace danlu
