#pragma once

#include "job/job_file.h"
#include "prepare/samples.h"
#include "protocol/command_reports.h"

namespace danlu {

struct SampleRequest {
    /// The model, the devices, the precision, and the [preview] keys with one prompt.
    JobFile settings;
    fs::path output;
    /// These two may be empty.
    fs::path lora;
    fs::path noise;
    double strength = 1;
    /// The job whose voices may speak, or empty.
    fs::path jobFolder;
    std::function<void(const Message&)> warn = [](const Message&) {};
};

/// Generates one video, sound or text on the device with the most free memory, and returns what `sample --json` says of
/// it. Throws InputError for bad input.
GeneratedFile sampleToFile(SampleRequest request, const Progress& progress);

}  // namespace danlu
