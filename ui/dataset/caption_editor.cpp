#include "ui/dataset/caption_editor.h"

#include <QKeyEvent>
#include <QScrollBar>

#include "app/dataset/caption_tools.h"
#include "app/preferences/language.h"
#include "ui/widgets/controls.h"

namespace danlu {

CaptionEditor::CaptionEditor(DatasetModel& dataset, QLabel* count, const Wording& wording)
    : m_dataset(dataset), m_count(count), m_pastLimit(wording.pastLimit) {
    setObjectName("item-caption");
    setAccessibleName(wording.name);
    setPlaceholderText(wording.placeholder);
    setTabChangesFocus(true);
    setMinimumHeight(2 * kControlHeight);
    m_count->setObjectName("token-count");
    connect(this, &QPlainTextEdit::textChanged, this, &CaptionEditor::showCount);
    connect(&dataset.tokens(), &TokenCounter::answered, this, &CaptionEditor::showCount);
}

void CaptionEditor::setItem(const DatasetItem& item) {
    const bool isSame = item.captionPlace.file == m_place.file && item.captionPlace.row == m_place.row &&
                        item.captionPlace.name == m_place.name;
    m_isGuess = hasProblem(item, ProblemKind::Unchecked);
    m_draft = item.draft ? std::optional(item) : std::nullopt;
    if (isSame && (document()->isModified() || item.caption == m_saved)) return;
    save();
    m_place = item.captionPlace;
    m_saved = item.caption;
    setReadOnly(!hasEditableCaption(item));
    showSaved();
}

void CaptionEditor::save() {
    if (!document()->isModified()) return;
    document()->setModified(false);
    const std::string caption = typed();
    if (caption != m_saved) m_dataset.saveCaptions({{m_place, std::exchange(m_saved, caption), caption}});
}

void CaptionEditor::confirm() {
    const bool isUnchanged = typed() == m_saved;
    save();
    const std::optional<DatasetItem> draft = std::exchange(m_draft, std::nullopt);
    if (draft && isUnchanged && draft->caption == m_saved) return m_dataset.confirmDrafts({*draft});
    if (std::exchange(m_isGuess, false) && isUnchanged) m_dataset.saveCaptions({{m_place, m_saved, m_saved}});
}

std::string CaptionEditor::typed() const {
    // toPlainText would also turn no-break spaces into plain ones.
    QString text = document()->toRawText();
    return asSaved(text.replace(QChar::ParagraphSeparator, '\n').replace(QChar::LineSeparator, '\n').toStdString());
}

void CaptionEditor::showSaved() {
    setPlainText(QString::fromStdString(m_saved));
    moveCursor(QTextCursor::End);
    verticalScrollBar()->setValue(0);
}

void CaptionEditor::showCount() {
    TokenCounter& tokens = m_dataset.tokens();
    const std::string caption = typed();
    const std::optional<CaptionLength> length = m_dataset.hasModel() ? tokens.known().lengthOf(caption) : std::nullopt;
    if (!length && m_dataset.hasModel() && tokens.known().limit > 0) {
        tokens.countFirst(caption);  // The last count stays until the answer, rather than flicker.
        return;
    }
    const bool isCut = length && length->tokens > length->limit;
    setTextColor(*m_count, isCut ? theme().warning : theme().muted);
    if (!length) {
        const QString characters = Tr::tr("%1 characters").arg(QString::fromStdString(caption).size());
        m_count->setText(m_dataset.hasModel() ? characters
                                              : Tr::tr("%1; choose a model to count tokens").arg(characters));
        return;
    }
    const QString sentence = isCut ? m_pastLimit : Tr::tr("%1 of %2 tokens");
    m_count->setText(sentence.arg(length->tokens).arg(length->limit));
}

void CaptionEditor::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    const bool isEnter = key == Qt::Key_Return || key == Qt::Key_Enter;
    if (key == Qt::Key_Escape) {
        showSaved();
        Q_EMIT left(0);
    } else if ((isEnter && !event->modifiers().testFlag(Qt::ShiftModifier)) || key == Qt::Key_PageDown ||
               key == Qt::Key_PageUp) {
        isEnter ? confirm() : save();
        Q_EMIT left(key == Qt::Key_PageUp ? -1 : 1);
    } else if (event->matches(QKeySequence::Save)) {
        save();
    } else {
        QPlainTextEdit::keyPressEvent(event);
    }
}

void CaptionEditor::focusOutEvent(QFocusEvent* event) {
    if (event->reason() != Qt::PopupFocusReason) save();
    QPlainTextEdit::focusOutEvent(event);
}

void CaptionEditor::hideEvent(QHideEvent* event) {
    save();
    QPlainTextEdit::hideEvent(event);
}

}  // namespace danlu
