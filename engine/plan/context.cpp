#include "plan/context.h"

#include <algorithm>

#include "plan/compute_type.h"

namespace danlu {
namespace {

/// The RAM that LibTorch and CUDA take for each GPU. An assumption, not a measurement.
constexpr std::int64_t kRamPerGpu = std::int64_t{1} << 30;

std::optional<GenerationOutline> outlinePreviews(const PlanRequest& request) {
    if (request.job->previewEvery == 0) return std::nullopt;
    return request.task->generator->outline(*request.file, request.job->previewPrompts);
}

CaptionExtremes captionExtremes(const PlanContext& context) {
    const Bucket& bucket = context.demand.training.front().bucket;
    const std::string shortest = context.job->draws.captionDropout > 0 ? "" : context.captionRange.shortest;
    return {context.model->placeholder(bucket, {&context.captionRange.longest, 1}).text,
            context.model->placeholder(bucket, {&shortest, 1}).text};
}

}  // namespace

PlanContext::PlanContext(const PlanRequest& asked)
    : request(&asked),
      job(asked.job),
      model(asked.task->model),
      stored(StoredBase::of(model->trainable())),
      encoding(asked.task->source->encodingNeeds()),
      type(chooseComputeType(job->precision, asked.devices, model)),
      demand(Demand::of(*job, *asked.samples, outlinePreviews(asked), hasExperts(model->trainable().network))),
      captions(asked.samples->captions()),
      captionRange(asked.samples->captionRange(std::bind_front(&Model::measureCaption, model))),
      text(captionExtremes(*this)) {}

int PlanContext::computeCapability() const {
    return oldestOf(request->devices).computeCapability;
}

Budget PlanContext::budgetOn(const std::vector<RankDevice>& devices) const {
    // Each rank holds a decoded sample while it encodes, or a preview and two copies made in writing it.
    std::int64_t bytes = encoding.decodedBytes ? encoding.decodedBytes(demand.training.front().bucket) : 0;
    if (demand.preview) {
        const std::int64_t floats = 3 * pixelsIn(demand.preview->size);
        bytes = std::max<std::int64_t>(bytes, 3 * floats * std::int64_t{sizeof(float)});
    }
    if (devices.front().kind != RankDevice::Kind::Cpu) bytes += kRamPerGpu;
    return {devices, request->hostBudgetBytes, bytes * std::ssize(devices)};
}

Search PlanContext::searchFor(const Job& tried, const Numerics& numerics,
                              const std::vector<RankDevice>& devices) const {
    OptimizerSettings optimizer = tried.optimizer;
    optimizer.stateFormat = numerics.state;
    return {{model, tried.parallel, budgetOn(devices), request->peakLimitBytes},
            {*model, traineeFor(tried, *model, {type, numerics.base, numerics.products}), optimizer, text,
             static_cast<int>(devices.size()), oldestOf(devices).computeCapability, demand.heaviestRound}};
}

double PlanContext::stepSeconds(BaseFormat base, Products products, const Strategy& strategy) const {
    const Trainee trainee = traineeFor(*job, *model, {type, base, products});
    return StepTime(*model, trainee, demand, request->devices, job->optimizer).step(strategy);
}

}  // namespace danlu
