#include "ui/dataset/preparing/draft_note.h"

#include "app/preferences/language.h"
#include "ui/widgets/layout.h"

namespace danlu {

DraftNote::DraftNote(DatasetModel& dataset, CaptionEditor& editor)
    : m_confirm(button("confirm-draft", Tr::tr("Confirm"), [&editor] { editor.confirm(); })),
      m_restore(button("restore-draft", Tr::tr("Restore"), [this, &dataset] { dataset.restoreDrafts({m_item}); })) {
    m_text->setObjectName("draft-note");
    setLayout(row({grow(m_text), m_confirm, m_restore}, space::kTiny));
    hide();
}

void DraftNote::setItem(const DatasetItem& item) {
    constexpr int kMostShown = 300;
    setVisible(item.draft.has_value());
    if (!item.draft) return;
    m_item = item;
    const Draft& draft = *item.draft;
    m_text->setText(draft.confidence ? Tr::tr("Draft, %1% sure").arg(qRound(*draft.confidence * 100))
                                     : Tr::tr("Draft"));
    setToolTip(plainToolTip(Tr::tr("Written by %1").arg(QString::fromStdString(draft.model))));
    m_confirm->setVisible(!item.caption.empty());
    m_restore->setToolTip(
        plainToolTip(draft.replaced.empty()
                         ? Tr::tr("Takes the draft back. There was no text before it.")
                         : Tr::tr("Brings back: %1").arg(QString::fromStdString(draft.replaced).left(kMostShown))));
}

}  // namespace danlu
