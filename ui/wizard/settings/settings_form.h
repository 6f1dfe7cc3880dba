#pragma once

#include <QWidget>
#include <functional>

#include "app/draft/job_draft.h"

namespace danlu {

/// Whether a form has a field for this dotted key.
using SettingFilter = std::function<bool(const std::string& key)>;

/// How long to train, the settings that every creator knows, and, folded away but searched, all others that concern the
/// model. With a filter it is for a job that exists, and so makes no sweeps.
QWidget* settingsForm(JobDraft& draft, const SettingFilter& offers = {});

}  // namespace danlu
