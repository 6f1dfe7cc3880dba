#pragma once

#include <QWidget>

#include "app/draft/job_draft.h"

namespace danlu {

/// Quick, Balanced and Best, each with its finishing time, and an hour by which the job must be done.
QWidget* timeChooser(JobDraft& draft);

}  // namespace danlu
