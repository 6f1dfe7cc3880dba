#pragma once

#include "app/dataset/dataset_model.h"
#include "ui/dataset/dataset_presentation.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"

namespace danlu {

/// What preparing leaves to the user: drafts to proofread, and flagged items to exclude.
class ReviewOffer : public Banner {
public:
    ReviewOffer(DatasetModel& dataset, std::function<void()> proofread, std::function<void()> showFlagged);

private:
    void refresh();

    DatasetModel& m_dataset;
    QWidget* m_forDrafts;
    QWidget* m_forFlags;
};

/// The items with a text that nobody has confirmed, and those that the check of their pictures has flagged.
ItemGroup draftGroup(const DatasetModel& dataset);
ItemGroup flaggedGroup(const DatasetModel& dataset);

}  // namespace danlu
