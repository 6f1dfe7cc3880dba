#pragma once

#include "plan/context.h"

namespace danlu {

struct EncoderCosts {
    std::int64_t textBytes = 0;
    std::int64_t mediaBytes = 0;
    double flopsPerPixel = 0;
};

/// A sample that may be mirrored is encoded both ways.
int encodingsNeededBy(const Sample& sample);

/// For the job's longest caption and its largest samples.
EncoderCosts measureEncoders(const PlanContext& context);

/// Fills in the decoder's peaks, and returns its operations.
double measureDecoding(const PlanContext& context, Plan& plan);

}  // namespace danlu
