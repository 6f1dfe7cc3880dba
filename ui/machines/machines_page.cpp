#include "ui/machines/machines_page.h"

#include "app/preferences/language.h"
#include "ui/machines/machine_card.h"
#include "ui/machines/machine_dialog.h"
#include "ui/widgets/layout.h"

namespace danlu {

MachinesPage::MachinesPage(Workspace& workspace)
    : m_workspace(workspace),
      m_cards(column({}, space::kMedium)),
      m_list(scrolling(column({m_cards, grow()}))),
      m_empty(
          emptyState("server", Tr::tr("Train on another machine"),
                     Tr::tr("Add a workstation or a rented GPU that you can reach with ssh. Your datasets stay here, "
                            "and results come back as they are saved."))) {
    QPushButton* add = primaryButton("add-machine", Tr::tr("Add a machine..."),
                                     [this] { (new MachineDialog(window(), m_workspace, nullptr))->open(); });
    layOutPage(*this, {row({label(Tr::tr("Machines"), TextRole::Title), grow(), add}), m_problems, grow(m_list),
                       grow(m_empty)});
    connect(&workspace.machines, &Machines::listChanged, this, &MachinesPage::list);
    list();
}

void MachinesPage::list() {
    m_problems->setMessage(Tone::Warning, sayAll(m_workspace.machines.problems()));
    const std::vector<ListedMachine*> machines = m_workspace.machines.all();
    m_list->setVisible(!machines.empty());
    m_empty->setVisible(machines.empty());
    if (std::exchange(m_listed, machines) == machines) return;
    clearLayout(*m_cards);
    for (ListedMachine* machine : machines) m_cards->addWidget(new MachineCard(m_workspace, *machine));
}

}  // namespace danlu
