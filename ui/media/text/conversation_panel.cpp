#include "ui/media/text/conversation_panel.h"

#include <QTextFrame>

#include "app/preferences/language.h"
#include "ui/widgets/layout.h"

namespace danlu {
namespace {

QString describeRole(Turn::Role role) {
    return QStringList{Tr::tr("System prompt"), Tr::tr("User"), Tr::tr("Assistant: learned"),
                       Tr::tr("Document: learned")}
        .at(static_cast<int>(role));
}

QString describeText(const TextTrack& text) {
    const QString characters = Tr::tr("%1 characters").arg(text.characters());
    return text.turns.size() > 1 ? Tr::tr("%1 messages").arg(text.turns.size()) + " · " + characters : characters;
}

QTextCharFormat letteringOf(TextRole role, const QColor& color) {
    QTextCharFormat format;
    format.setFont(fontFor(role));
    format.setForeground(color);
    return format;
}

/// A tinted box at the cursor, which moves on past it. The text is never taken for markup.
void addTurnBox(QTextCursor& cursor, const QString& title, const QString& text, bool isLearned) {
    const Theme& colors = theme();
    QTextFrameFormat box;
    box.setBackground(isLearned ? colors.wash(colors.accent, 0.08F) : colors.wash(colors.text, 0.05F));
    box.setPadding(space::kSmall);
    // Qt keeps an empty paragraph around each frame, which serves as the gap.
    cursor.setBlockFormat([] {
        QTextBlockFormat gap;
        gap.setLineHeight(space::kSmall, QTextBlockFormat::FixedHeight);
        return gap;
    }());
    cursor.insertFrame(box);
    cursor.setBlockFormat({});
    cursor.insertText(title, letteringOf(TextRole::Caption, isLearned ? colors.accent : colors.muted));
    cursor.insertBlock();
    cursor.insertText(text, letteringOf(TextRole::Body, colors.text));
    cursor.movePosition(QTextCursor::End);
}

}  // namespace

ConversationPanel::ConversationPanel(DatasetModel& dataset) : m_dataset(dataset) {
    m_name->setObjectName("item-name");
    m_facts->setObjectName("item-facts");
    m_text->setObjectName("item-text");
    m_text->setAccessibleName(Tr::tr("Text"));
    m_text->setReadOnly(true);
    m_text->setFrameShape(QFrame::NoFrame);
    m_text->setUndoRedoEnabled(false);
    m_text->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    m_text->document()->setDocumentMargin(0);
    setLayout(column({card(column({column({m_name, m_facts}, 0), m_problems, grow(m_text)}), space::kMedium)}));
}

void ConversationPanel::setItem(const DatasetItem& item) {
    m_name->setText(m_dataset.nameOf(item));
    m_facts->setText(item.text ? describeText(*item.text) : QString());
    m_facts->setVisible(item.text.has_value());
    showProblems(*m_problems, m_dataset, item);
    // A scan must not take the reader back to the top.
    if (std::exchange(m_shownHash, item.contentHash) == item.contentHash) return;
    m_text->clear();
    if (item.text) {
        showTurns(item.text->turns);
    } else if (!item.caption.empty()) {
        QTextCursor cursor(m_text->document());
        addTurnBox(cursor, Tr::tr("As written"), QString::fromStdString(item.caption), false);
    }
    m_text->moveCursor(QTextCursor::Start);
}

void ConversationPanel::showTurns(const std::vector<Turn>& turns) {
    // Laying out a whole book would stall the window.
    constexpr std::size_t kMostBytes = 30'000;
    constexpr std::size_t kBytesOfBox = 150;
    QTextCursor cursor(m_text->document());
    cursor.beginEditBlock();
    std::size_t left = kMostBytes;
    for (const Turn& turn : turns) {
        const bool isLearned = turn.isLearnt();
        QString text = QString::fromStdString(turn.text.substr(0, left));
        const bool isCut = turn.text.size() > left;
        while (isCut && text.endsWith(QChar::ReplacementCharacter)) text.chop(1);
        if (left > 0) addTurnBox(cursor, describeRole(turn.role), text.trimmed(), isLearned);
        if (isCut) {
            cursor.setBlockFormat({});
            cursor.insertText(Tr::tr("The rest is not shown here."), letteringOf(TextRole::Caption, theme().muted));
            break;
        }
        left -= std::min(left, turn.text.size() + kBytesOfBox);
    }
    cursor.endEditBlock();
}

}  // namespace danlu
