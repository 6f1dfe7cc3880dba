#pragma once

#include <QCheckBox>
#include <QWidget>

#include "app/draft/job_form.h"
#include "app/host/engine_host.h"

namespace danlu {

/// A tick for each of the host's GPUs. With fewer than two there is nothing to choose, and it stays hidden.
class DevicePicker : public QWidget {
public:
    DevicePicker(JobForm& form, EngineHost& host);

private:
    void setGpus(const std::vector<Gpu>& gpus);
    void choose();
    void refresh();

    JobForm& m_form;
    QList<QCheckBox*> m_boxes;
};

}  // namespace danlu
