#include "ui/dataset/dataset_page.h"

#include "app/preferences/language.h"
#include "ui/dataset/cache_status.h"
#include "ui/dataset/dataset_browser.h"
#include "ui/widgets/layout.h"

namespace danlu {

DatasetPage::DatasetPage(Workspace& workspace, Navigator& navigator) {
    DatasetModel& dataset = workspace.dataset;
    dataset.setTentativeJob(workspace.draft.dataset().job());
    QPushButton* train = primaryButton("train-on-dataset", Tr::tr("Train on this dataset"), [&workspace, &navigator] {
        workspace.draft.adoptDataset(workspace.dataset);
        navigator.showWizard(WizardStep::Goal);
    });
    layOutPage(
        *this,
        {row({label(Tr::tr("Dataset"), TextRole::Title), grow(), new CacheStatus, train}),
         grow(new DatasetBrowser(workspace, dataset, [&dataset](const fs::path& path) { dataset.open(path); }))});

    const auto offerTraining = [&dataset, train] { train->setVisible(dataset.usableCount() > 0); };
    connect(&dataset, &DatasetModel::scanChanged, this, offerTraining);
    offerTraining();
    // A job that started now would get only the captions that are written by then.
    const auto awaitPreparation = [&workspace, train] {
        const Preparation& preparation = workspace.preparation;
        train->setEnabled(!preparation.isRunning() || preparation.request().path != workspace.dataset.path());
    };
    connect(&workspace.preparation, &Preparation::changed, this, awaitPreparation);
    connect(&dataset, &DatasetModel::scanChanged, this, awaitPreparation);
    awaitPreparation();
}

}  // namespace danlu
