#pragma once

#include <QBoxLayout>
#include <QWidget>

#include "app/workspace.h"
#include "ui/widgets/banner.h"

namespace danlu {

/// The other machines that jobs can train on. Showing it connects to none, since that may ask for a password.
class MachinesPage : public QWidget {
public:
    explicit MachinesPage(Workspace& workspace);

private:
    void list();

    Workspace& m_workspace;
    Banner* m_problems = new Banner("machines-problem");
    QBoxLayout* m_cards;
    QWidget* m_list;
    QWidget* m_empty;
    std::vector<ListedMachine*> m_listed;
};

}  // namespace danlu
