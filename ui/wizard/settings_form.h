#pragma once

#include <QWidget>

#include "app/draft/job_draft.h"

namespace danlu {

/// The few settings that most jobs change, and under "Advanced" every other one that the job file has.
QWidget* settingsForm(JobDraft& draft, EngineHost& host);

}  // namespace danlu
