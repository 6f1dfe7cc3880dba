#pragma once

#include <QWidget>

#include "app/draft/job_draft.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/facts.h"

namespace danlu {

class DownloadPanel;

/// The list of models, and beside it what there is to know and to decide about the chosen one.
class ModelStep : public QWidget {
public:
    explicit ModelStep(JobDraft& draft);

private:
    void refresh();
    void showVerdict();
    /// The name of the chosen model if it can be downloaded and has not been; otherwise empty.
    [[nodiscard]] std::string absentName() const;

    JobDraft& m_draft;
    QLabel* m_title = elidedLabel({}, TextRole::Heading);
    Banner* m_verdict = new Banner("model-verdict");
    QPushButton* m_takeAdvice = nullptr;
    DownloadPanel* m_download;
    Facts* m_facts = new Facts("model-facts");
    Banner* m_terms = new Banner("licence-terms");
};

}  // namespace danlu
