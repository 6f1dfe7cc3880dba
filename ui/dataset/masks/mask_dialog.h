#pragma once

#include <QDialog>

#include "app/dataset/dataset_model.h"
#include "ui/dataset/masks/mask_canvas.h"

namespace danlu {

/// Paints or removes the mask of an item's file, over its picture at that time.
class MaskDialog : public QDialog {
public:
    MaskDialog(DatasetModel& dataset, const DatasetItem& item, double seconds, QWidget* parent);

    /// Asks first if strokes would be lost.
    void reject() override;

private:
    QWidget* buildTools();

    MaskCanvas* m_canvas = new MaskCanvas;
    Background m_reading;
};

}  // namespace danlu
