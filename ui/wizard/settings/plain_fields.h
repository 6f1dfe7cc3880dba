#pragma once

#include <QWidget>

#include "app/draft/job_draft.h"

// Fields that ask in a creator's terms, and set the job's keys from the answer. Each follows the draft.

namespace danlu {

/// 480p or 720p, for `data.width` and `data.height`.
QWidget* sizeField(JobDraft& draft);
/// Seconds, for `data.frames`.
QWidget* lengthField(JobDraft& draft);
/// A tick, for `preview.turbo`.
QWidget* turboField(JobDraft& draft);

}  // namespace danlu
