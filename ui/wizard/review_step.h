#pragma once

#include <QLineEdit>
#include <QWidget>

#include "app/draft/job_draft.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/facts.h"

namespace danlu {

/// The job's name and place, and a last look at what it will do.
class ReviewStep : public QWidget {
public:
    explicit ReviewStep(JobDraft& draft);

private:
    void refresh();

    JobDraft& m_draft;
    QLineEdit* m_name = new QLineEdit;
    QLabel* m_place = elidedLabel({});
    Banner* m_leftOut = new Banner("left-out");
    Facts* m_summary = new Facts("job-summary");
};

}  // namespace danlu
