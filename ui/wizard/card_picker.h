#pragma once

#include <QComboBox>
#include <QWidget>

#include "app/draft/job_form.h"
#include "app/host/engine_host.h"

namespace danlu {

/// Plans for this computer, or for cards from a list, with their number and the RAM beside them.
class CardPicker : public QWidget {
public:
    CardPicker(JobForm& form, EngineHost& host);

private:
    void choose();
    void refresh();

    JobForm& m_form;
    QComboBox* m_card = new QComboBox;
    QComboBox* m_count = new QComboBox;
    QComboBox* m_ram = new QComboBox;
};

}  // namespace danlu
