#include "plan/other_work/durations.h"

#include "plan/other_work/codec_costs.h"

namespace danlu {
namespace {

// Assumptions about the work that no device's rate covers.
constexpr double kDiskBytesPerSecond = 500e6;
/// A text encoder is read from the disk, and is taken to be this large beside the trained network.
constexpr double kTextEncoderShare = 0.4;
/// For decoding an item and, where the CPU encodes it, for that too.
constexpr double kHostSecondsPerSample = 1;
constexpr double kDecodedPixelsPerSecond = 50e6;

}  // namespace

void estimateDurations(const PlanContext& context, Plan& plan, const StepTime& time, const Trainee& trainee,
                       double flopsPerPixel) {
    if (const std::optional<Load>& held = context.demand.validation) {
        plan.validationSeconds =
            (context.demand.isGuided() ? 2 : 1) *
            time.inference(plan.chosen.strategy, context.model->workload(held->bucket), held->batch);
    }
    double all = 0;
    double trained = 0;
    for (const auto& unit : trainee.parameters) {
        for (const Parameter& parameter : unit) {
            const auto elements = static_cast<double>(parameter.elements());
            all += elements * sizeof(at::BFloat16);
            if (parameter.trainable) trained += elements * sizeof(float);
        }
    }
    plan.loadingSeconds = all / kDiskBytesPerSecond;
    plan.savingSeconds = trained * stateCopies(context.job->optimizer) / kDiskBytesPerSecond;
    // An export is written, read for its checksum, and copied into export/.
    const double exported = context.request->task->exporter->staysAnAdapter(*context.job) ? trained : 2 * all;
    plan.exportSeconds = 3 * exported / kDiskBytesPerSecond;
    if (!context.encoding.fillsCache) return;
    double seconds = 0;
    for (const auto* samples : {&context.request->samples->training, &context.request->samples->validation}) {
        for (const Sample& sample : *samples) {
            const auto pixels = static_cast<double>(pixelsIn(sample.bucket) * encodingsNeededBy(sample));
            seconds += context.encoding.onDevice
                           ? time.convolutions(pixels * flopsPerPixel) + pixels / kDecodedPixelsPerSecond
                           : kHostSecondsPerSample;
        }
    }
    plan.encodingSeconds = seconds / static_cast<double>(context.request->devices.size()) +
                           (context.encoding.onDevice ? kTextEncoderShare * plan.loadingSeconds : 0);
}

}  // namespace danlu
