#include "ui/dataset/edit_bar.h"

#include <QAction>

#include "app/preferences/language.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QLineEdit* field(const char* name, const QString& title) {
    auto* line = new QLineEdit;
    line->setObjectName(name);
    line->setPlaceholderText(title);
    line->setAccessibleName(title);
    return line;
}

bool allHave(const std::vector<const DatasetItem*>& items, bool Marks::* mark) {
    return !items.empty() && std::ranges::all_of(items, [&](const DatasetItem* item) { return item->marks.*mark; });
}

}  // namespace

EditBar::EditBar(DatasetModel& dataset, ItemList& list)
    : m_dataset(dataset),
      m_list(list),
      m_exclude(button("exclude", {}, [this] { toggle(&Marks::excluded); })),
      m_holdOut(button("hold-out", {}, [this] { toggle(&Marks::heldOut); })),
      m_captions(button("caption-tools", {}, [] {})),
      m_undo(button("undo", Tr::tr("Undo"), [&dataset] { dataset.undo(); })),
      m_redo(button("redo", Tr::tr("Redo"), [&dataset] { dataset.redo(); })),
      m_tools(buildCaptionTools()) {
    m_count->setObjectName("selection-count");
    m_holdOut->setToolTip(Tr::tr("A held-out item is used for validation instead of training."));
    m_captions->setCheckable(true);
    m_tools->hide();
    QPushButton* selectAll = button("select-all", Tr::tr("Select all"), [&list] { list.selectAll(); });
    setLayout(column({m_tools, row({selectAll, m_exclude, m_holdOut, m_captions, grow(m_count), m_undo, m_redo})}));

    const auto offer = [this](const QString& text, const QList<QKeySequence>& keys, QPushButton* target) {
        auto* action = new QAction(text, this);
        action->setShortcuts(keys);
        connect(action, &QAction::triggered, target, &QPushButton::click);
        m_list.offer(action);
    };
    offer(Tr::tr("Exclude or include"), {Qt::Key_X, Qt::Key_Delete}, m_exclude);
    offer(Tr::tr("Hold out or take back"), {Qt::Key_V}, m_holdOut);
    offer(Tr::tr("Undo"), QKeySequence::keyBindings(QKeySequence::Undo), m_undo);
    offer(Tr::tr("Redo"), QKeySequence::keyBindings(QKeySequence::Redo), m_redo);

    connect(m_captions, &QPushButton::toggled, this, [this](bool isDown) {
        m_tools->setVisible(isDown);
        showState();
    });
    connect(&list, &ItemList::changed, this, &EditBar::showState);
    connect(&dataset, &DatasetModel::editingChanged, this, &EditBar::showState);
    connect(&list, &ItemList::mediumChanged, this, &EditBar::fitMedium);
    fitMedium();
    showState();
}

void EditBar::fitMedium() {
    const std::optional<CaptionWording>& captions = m_list.presentation().captions;
    m_captions->setVisible(captions.has_value());
    if (!captions) return m_captions->setChecked(false);
    m_captions->setText(captions->tools);
    for (QWidget* part : std::initializer_list<QWidget*>{m_trigger, m_addTrigger})
        part->setVisible(captions->offersTriggerWord);
}

void EditBar::showCaptionTools() {
    if (m_captions->isHidden()) return;
    m_captions->setChecked(true);
    m_wanted->setFocus();
}

QWidget* EditBar::buildCaptionTools() {
    m_wanted = field("find-text", Tr::tr("Find"));
    m_replacement = field("replace-text", Tr::tr("Replace with"));
    m_matchCase = new QCheckBox(Tr::tr("Match case"));
    m_matchCase->setObjectName("match-case");
    m_replace = button("replace", {}, [this] { recaption(replacement()); });
    m_trigger = field("trigger-word", Tr::tr("Trigger word"));
    m_addTrigger = button("add-trigger", {}, [this] { recaption(addingTrigger(m_trigger->text())); });
    for (QLineEdit* line : {m_wanted, m_replacement, m_trigger}) {
        connect(line, &QLineEdit::textChanged, this, &EditBar::showState);
    }
    connect(m_matchCase, &QCheckBox::toggled, this, &EditBar::showState);
    connect(m_replacement, &QLineEdit::returnPressed, m_replace, &QPushButton::click);
    connect(m_trigger, &QLineEdit::returnPressed, m_addTrigger, &QPushButton::click);
    return group(row({grow(m_wanted), grow(m_replacement), m_matchCase, m_replace, grow(m_trigger), m_addTrigger}));
}

Recaption EditBar::replacement() const {
    return replacing(m_wanted->text(), m_replacement->text(),
                     m_matchCase->isChecked() ? Qt::CaseSensitive : Qt::CaseInsensitive);
}

void EditBar::recaption(const Recaption& change) {
    m_dataset.saveCaptions(editsOf(m_list.selected(), change));
}

void EditBar::toggle(bool Marks::* mark) {
    const std::vector<const DatasetItem*> items = m_list.selected();
    const bool value = !allHave(items, mark);
    std::vector<MarkEdit> edits;
    for (const DatasetItem* item : items) {
        if (item->path.empty() || item->marks.*mark == value) continue;
        edits.emplace_back(MarkEdit::of(*item)).marks.*mark = value;
    }
    m_dataset.saveMarks(std::move(edits));
}

void EditBar::showState() {
    const std::vector<const DatasetItem*> items = m_list.selected();
    const DatasetModel::Editing& editing = m_dataset.editing();
    m_count->setText(editing.unsaved > 0 ? Tr::tr("Saving...")
                                         : Tr::tr("%1 of %2 selected").arg(items.size()).arg(m_list.rows().rowCount()));
    m_exclude->setText(allHave(items, &Marks::excluded) ? Tr::tr("Include") : Tr::tr("Exclude"));
    m_holdOut->setText(allHave(items, &Marks::heldOut) ? Tr::tr("Take back") : Tr::tr("Hold out"));
    for (QPushButton* each : {m_exclude, m_holdOut}) each->setEnabled(!items.empty());
    m_undo->setEnabled(editing.canUndo || editing.unsaved > 0);
    m_redo->setEnabled(editing.canRedo);
    if (!m_captions->isChecked()) return;

    const auto offer = [&](QPushButton& action, const QString& idle, const QString& text, const QLineEdit& source,
                           const Recaption& change) {
        const std::size_t count = source.text().isEmpty() ? 0 : countEdits(items, change);
        action.setText(count > 0 ? text.arg(count) : idle);
        action.setEnabled(count > 0);
    };
    offer(*m_replace, Tr::tr("Replace"), Tr::tr("Replace in %1"), *m_wanted, replacement());
    offer(*m_addTrigger, Tr::tr("Add"), Tr::tr("Add to %1"), *m_trigger, addingTrigger(m_trigger->text()));
}

}  // namespace danlu
