#pragma once

#include <QTextEdit>

#include "ui/dataset/item_view.h"
#include "ui/widgets/controls.h"

namespace danlu {

/// One conversation or document, to be read. What the model learns to write stands out from what it only reads.
class ConversationPanel : public ItemView {
public:
    explicit ConversationPanel(DatasetModel& dataset);

    void setItem(const DatasetItem& item) override;

private:
    void showTurns(const std::vector<Turn>& turns);

    DatasetModel& m_dataset;
    std::optional<std::size_t> m_shownHash;
    QLabel* m_name = elidedLabel({}, TextRole::Strong);
    QLabel* m_facts = elidedLabel({}, TextRole::Caption);
    Banner* m_problems = new Banner("item-problems");
    QTextEdit* m_text = new QTextEdit;
};

}  // namespace danlu
