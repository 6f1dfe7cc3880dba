#pragma once

#include <QBoxLayout>

#include "ui/dataset/timeline/timeline.h"
#include "ui/widgets/controls.h"

namespace danlu {

/// A timeline under the playhead's time and the buttons that cut and zoom.
class TimelineBar : public QWidget {
public:
    /// `extras` is what the medium adds to the row of buttons; it may be null.
    TimelineBar(DatasetModel& dataset, QWidget* extras);

    /// It hides itself for an item without a duration.
    void setItem(const DatasetItem& item);
    Timeline& timeline() { return *m_timeline; }

private:
    Timeline* m_timeline;
    QPushButton* m_remove;
};

}  // namespace danlu
