#pragma once

#include <QBoxLayout>
#include <QButtonGroup>
#include <QLineEdit>
#include <QRadioButton>
#include <QWidget>

#include "app/draft/job_draft.h"
#include "ui/shell/navigator.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/facts.h"

namespace danlu {

/// The starter, a model of the catalogue or one on disk, and what the engine finds in it.
class ModelStep : public QWidget {
public:
    ModelStep(JobDraft& draft, ModelLibrary& library, Navigator& navigator);

private:
    QWidget* buildOwn();
    [[nodiscard]] std::optional<Medium> wantedMedium() const;
    void listReleases();
    void chooseTypedPath();
    /// Null unless the chosen model is in the catalogue.
    [[nodiscard]] const ReleaseInfo* chosenRelease() const;
    void showCheck();
    void showVerdict();
    /// Fields for the components that the engine could not find, and the variant if it could not tell.
    void askForParts();

    JobDraft& m_draft;
    const ModelLibrary& m_library;
    QButtonGroup* m_choices = new QButtonGroup(this);
    QWidget* m_starter = nullptr;
    QRadioButton* m_own = nullptr;
    QLabel* m_aboutOwn = paragraph({}, TextRole::Muted);
    /// The medium whose models are on offer; empty for all.
    std::optional<Medium> m_listed;
    QLineEdit* m_path = new QLineEdit;
    QTimer m_typing;
    QBoxLayout* m_releases;
    QBoxLayout* m_parts;
    fs::path m_askedAbout;
    QStringList m_askedFor;
    Banner* m_verdict = new Banner("model-verdict");
    QPushButton* m_download = nullptr;
    Facts* m_facts = new Facts("model-facts");
    QLabel* m_terms = paragraph({}, TextRole::Muted);
};

}  // namespace danlu
