#pragma once

#include <QBoxLayout>
#include <QWidget>

#include "app/draft/job_draft.h"

namespace danlu {

/// What the model's files cannot tell, asked so that a click answers it: which variant or experts, and which file is
/// which component.
class ModelQuestions : public QWidget {
public:
    explicit ModelQuestions(JobDraft& draft);

private:
    void refresh();
    QWidget* askForVariant(const std::vector<std::string>& variants);
    QWidget* askForComponent(const std::string& key, const std::vector<fs::path>& candidates);

    JobDraft& m_draft;
    QBoxLayout* m_questions;
    /// A question stays while its answer is checked, and goes with its model.
    fs::path m_askedAbout;
    std::set<std::string> m_asked;
};

}  // namespace danlu
