#pragma once

#include <QTimer>

#include "app/draft/job_form.h"

namespace danlu {

/// Fills a form from a file, and then keeps the file up with it, so that closing the window loses nothing.
class DraftStore : public QObject {
public:
    DraftStore(JobForm& form, fs::path file);
    ~DraftStore() override;

private:
    void restore();
    void save();

    JobForm& m_form;
    fs::path m_file;
    QTimer m_pause;
};

}  // namespace danlu
