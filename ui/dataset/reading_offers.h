#pragma once

#include <QComboBox>
#include <QPushButton>

#include "app/dataset/dataset_model.h"
#include "ui/widgets/banner.h"

namespace danlu {

/// Where a file's encoding is not certain, offers the likely ones, each with how the file reads in it.
class EncodingOffer : public Banner {
public:
    explicit EncodingOffer(DatasetModel& dataset);

private:
    void refresh();
    void preview(const fs::path& file);

    DatasetModel& m_dataset;
    QComboBox* m_encodings = new QComboBox;
    fs::path m_datasetPath;
    fs::path m_previewed;
    Worker m_reader;
};

/// Says how many items lack their text. Clips can all be given one caption, or be trained without.
class CaptionOffer : public Banner {
public:
    explicit CaptionOffer(DatasetModel& dataset);

private:
    void refresh();

    DatasetModel& m_dataset;
    QPushButton* m_oneForAll;
};

}  // namespace danlu
