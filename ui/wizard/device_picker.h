#pragma once

#include <QCheckBox>
#include <QWidget>

#include "app/draft/job_draft.h"
#include "hardware/machine.h"

namespace danlu {

/// A tick for each of this computer's GPUs. With fewer than two there is nothing to choose, and it stays hidden.
class DevicePicker : public QWidget {
public:
    explicit DevicePicker(JobDraft& draft);

    void setGpus(const std::vector<Gpu>& gpus);

private:
    void choose();
    void refresh();

    JobDraft& m_draft;
    QList<QCheckBox*> m_boxes;
    Background m_background;
};

}  // namespace danlu
