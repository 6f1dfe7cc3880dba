#pragma once

#include "models/api/text_model.h"
#include "tasks/task.h"

namespace danlu {

/// Trains on conversations and documents, and writes.
Task makeTask(const TextModel& model);

// Its parts, each in the file of its name.
std::unique_ptr<SampleSource> makePassageSource(const TextModel& model);
std::unique_ptr<Generator> makeTextGenerator(const TextModel& model);
std::unique_ptr<Exporter> makeTextExporter(const TextModel& model);

}  // namespace danlu
