#pragma once

#include <QString>
#include <map>
#include <vector>

#include "job/job_file.h"
#include "job/settings.h"

namespace danlu {

/// Several values for each of one or two keys. Every combination becomes a job.
using Sweep = std::map<std::string, std::vector<Json>>;

/// One of the values as it is typed. A rate reads as creators write it, unless that would round it.
QString sweptText(const std::string& key, const Json& value);

/// The parts of text such as "1e-4, 3e-4". Text that is one value, or is for a setting that cannot vary, is its only
/// part. Throws InputError if a comma may be part of a number.
QStringList splitValues(const Setting& setting, const QString& text);

/// Throws InputError if it varies too many keys, or makes too many jobs.
void checkSweep(const Sweep& sweep);

/// The job itself if nothing varies. Otherwise each has a free folder beside the job's, named after its values.
std::vector<JobFile> variationsOf(const JobFile& job, const Sweep& sweep);

/// Whether another value of this key leaves a job's memory and time as they are.
bool leavesPlanAlone(const std::string& key);

}  // namespace danlu
