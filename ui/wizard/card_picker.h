#pragma once

#include <QComboBox>
#include <QWidget>

#include "app/draft/job_draft.h"

namespace danlu {

/// Plans for this computer, for a listed machine, or for cards from a list, with their number and the RAM beside them.
class CardPicker : public QWidget {
public:
    explicit CardPicker(JobDraft& draft);

private:
    void listMachines();
    void choose();
    void refresh();

    JobForm& m_form;
    Machines& m_machines;
    QComboBox* m_card = new QComboBox;
    QComboBox* m_count = new QComboBox;
    QComboBox* m_ram = new QComboBox;
};

}  // namespace danlu
