#pragma once

#include <QCheckBox>

#include "app/workspace.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/facts.h"

namespace danlu {

/// For a job on another machine: what is sent and downloaded, what it costs, and the offer to shut that machine down.
class DestinationPanel : public QWidget {
public:
    explicit DestinationPanel(Workspace& workspace);

private:
    void refresh();
    [[nodiscard]] Facts::List factsAbout(const ListedMachine& machine) const;
    [[nodiscard]] QString cautionsAbout(const ListedMachine& machine) const;

    JobDraft& m_draft;
    QLabel* m_title = elidedLabel({}, TextRole::Heading);
    Facts* m_facts = new Facts("job-destination");
    Banner* m_cautions = new Banner("destination-cautions");
    QCheckBox* m_shutsDown = new QCheckBox;
};

}  // namespace danlu
