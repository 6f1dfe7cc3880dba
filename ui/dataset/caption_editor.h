#pragma once

#include <QLabel>
#include <QPlainTextEdit>

#include "app/dataset/dataset_model.h"

namespace danlu {

/// An item's caption as plain text. It saves when the user leaves it, in whatever way, but not on Escape.
class CaptionEditor : public QPlainTextEdit {
    Q_OBJECT

public:
    struct Wording {
        QString name;
        QString placeholder;
        /// What `count` says of a text that is too long. %1 stands for its tokens, and %2 for the limit.
        QString pastLimit;
    };

    /// `count` shows the tokens of the text as it is typed.
    CaptionEditor(DatasetModel& dataset, QLabel* count, const Wording& wording);

    /// What is being typed stays, if this is still the same caption.
    void setItem(const DatasetItem& item);
    void save();
    /// Saves, and vouches for a draft, or for a transcript that was only a guess.
    void confirm();

Q_SIGNALS:
    /// The user wants the item so many rows on; with 0, the list.
    void left(int rows);

protected:
    void keyPressEvent(QKeyEvent* event) override;
    void focusOutEvent(QFocusEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    [[nodiscard]] std::string typed() const;
    void showSaved();
    void showCount();

    DatasetModel& m_dataset;
    QLabel* m_count;
    QString m_pastLimit;
    CaptionPlace m_place;
    std::string m_saved;
    bool m_isGuess = false;
    std::optional<DatasetItem> m_draft;
};

}  // namespace danlu
