#pragma once

#include <QString>

#include "job/job_file.h"
#include "job/settings.h"

namespace danlu {

/// A typed path starts at the working folder.
std::string anchored(const std::string& path);

/// Sets a key from text as typed, where a list has one entry a line. `before` is the value that the text showed, which
/// may hold more than the text does. Throws InputError.
void setFromText(JobFile& job, const Setting& setting, const QString& text, const Json& before);
/// The text that setFromText turns into this value.
QString textOf(const Setting& setting, const Json& value);

}  // namespace danlu
