#pragma once

#include <QCheckBox>
#include <QWidget>

#include "app/draft/job_form.h"
#include "app/host/engine_host.h"
#include "app/machines/machines.h"

namespace danlu {

/// A tick for each GPU of the form's machine, or of `host`, which is this computer. With fewer than two there is
/// nothing to choose, and it stays hidden.
class DevicePicker : public QWidget {
public:
    DevicePicker(JobForm& form, EngineHost& host, const Machines& machines);

private:
    void listGpus();
    void setGpus(const std::vector<Gpu>& gpus);
    void choose();
    void refresh();

    JobForm& m_form;
    const Machines& m_machines;
    std::vector<Gpu> m_ownGpus;
    /// The one whose GPUs are listed.
    QString m_machine;
    QList<QCheckBox*> m_boxes;
};

}  // namespace danlu
