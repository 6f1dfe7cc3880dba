#pragma once

#include <QCheckBox>
#include <QDialog>

#include "app/workspace.h"
#include "ui/dataset/dataset_presentation.h"
#include "ui/dataset/preparing/model_choice.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"

namespace danlu {

/// Asks which steps to take, with what the dataset lacks already ticked, and starts them.
class PrepareDialog : public QDialog {
public:
    PrepareDialog(Workspace& workspace, DatasetModel& dataset, PreparingStyle style, QWidget* parent);

private:
    QWidget* buildDrafting();
    void addCaptionRows(QFormLayout& form);
    QWidget* buildTranscriber();
    [[nodiscard]] DraftingRequest drafting() const;
    [[nodiscard]] DraftingRequest spokenWords() const;
    /// Has the engine check the choices without sending anything, and say what the user must know first.
    void askForNotes();
    void reconsider();
    void start();

    Workspace& m_workspace;
    DatasetModel& m_dataset;
    PreparingStyle m_style;
    QCheckBox* m_split = nullptr;
    QCheckBox* m_check = nullptr;
    QCheckBox* m_draft = nullptr;
    QCheckBox* m_replace = nullptr;
    QWidget* m_drafting = nullptr;
    ModelChoice* m_model = nullptr;
    QLabel* m_modelHint;
    QComboBox* m_language = new QComboBox;
    // Only captions have these three.
    QComboBox* m_goal = nullptr;
    QLineEdit* m_trigger = nullptr;
    QLineEdit* m_instruction = nullptr;
    QCheckBox* m_words = nullptr;
    QCheckBox* m_replaceWords = nullptr;
    QWidget* m_transcriberRow = nullptr;
    /// Null where the spoken words are not offered.
    ModelChoice* m_transcriber = nullptr;
    Banner* m_notes = new Banner("prepare-notes");
    QPushButton* m_start;
    QTimer m_typingPause;
    EngineQuery m_notesQuery;
};

}  // namespace danlu
