#pragma once

#include "app/dataset/dataset_model.h"
#include "app/dataset/preparation.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"

namespace danlu {

/// How far the preparation or the export has come, and afterwards what it left undone.
class PreparationBanner : public Banner {
public:
    PreparationBanner(Preparation& preparation, DatasetModel& dataset);

private:
    void refresh();
    void showProgress();
    void showOutcome();
    void listSkipped();

    Preparation& m_preparation;
    DatasetModel& m_dataset;
    QProgressBar* m_bar = progressBar();
    QPushButton* m_stop;
    QPushButton* m_list;
    QPushButton* m_goOn;
    QPushButton* m_dismiss;
};

}  // namespace danlu
