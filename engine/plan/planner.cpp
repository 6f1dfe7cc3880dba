#include "plan/planner.h"

#include <algorithm>
#include <future>
#include <set>

#include "base/error.h"
#include "models/api/model_files.h"
#include "nn/device.h"
#include "nn/shape_kernels.h"
#include "plan/advice.h"
#include "plan/codecs.h"
#include "plan/replay.h"
#include "plan/routing.h"
#include "plan/search.h"
#include "weights/stored_weights.h"

namespace danlu {
namespace {

constexpr int kFirstWithFastFp16 = 70;
constexpr int kFirstWithBf16 = 80;
/// The RAM that LibTorch and CUDA take for each GPU. An assumption, not a measurement.
constexpr std::int64_t kRamPerGpu = std::int64_t{1} << 30;
/// Leaving a card out is advised, and 8-bit products are chosen, if a step then takes no more than this share of the
/// time.
constexpr double kClearlyFaster = 0.95;
/// A base that rounds more is advised only for a larger gain.
constexpr double kWorthRounding = 0.85;
// Assumptions about the work that no device's rate covers.
constexpr double kDiskBytesPerSecond = 500e6;
/// For a further process to start CUDA and check its kernels.
constexpr double kSecondsToStartOnGpu = 15;
/// A text encoder is read from the disk, and is taken to be this large beside the trained network.
constexpr double kTextEncoderShare = 0.4;
/// For decoding an item and, where the CPU encodes it, for that too.
constexpr double kHostSecondsPerSample = 1;
constexpr double kDecodedPixelsPerSecond = 50e6;

struct EncoderCosts {
    std::int64_t textBytes = 0;
    std::int64_t mediaBytes = 0;
    double flopsPerPixel = 0;
};

std::int64_t bytesIn(const TensorMap& tensors) {
    std::int64_t bytes = 0;
    for (const auto& entry : tensors) bytes += static_cast<std::int64_t>(entry.second.nbytes());
    return bytes;
}

/// A sample that may be mirrored is encoded both ways.
int encodingsNeededBy(const Sample& sample) {
    return sample.picture && sample.picture->flip > 0 ? 2 : 1;
}

const RankDevice& oldestOf(const std::vector<RankDevice>& devices) {
    return *std::ranges::min_element(devices, {}, &RankDevice::computeCapability);
}

std::optional<GenerationOutline> outlinePreviews(const PlanRequest& request) {
    if (request.job->previewEvery == 0) return std::nullopt;
    return request.task->generator->outline(*request.file, request.job->previewPrompts);
}

/// The choices that change the result.
struct Numerics {
    BaseFormat base = BaseFormat::Dense;
    StateFormat state = StateFormat::Fp32;
    Products products = Products::Same;
};

class Planner {
public:
    explicit Planner(const PlanRequest& request)
        : m_request(&request),
          m_job(request.job),
          m_model(request.task->model),
          m_stored(StoredBase::of(m_model->trainable())),
          m_encoding(request.task->source->encodingNeeds()),
          m_type(chooseComputeType(m_job->precision, request.devices, m_model)),
          m_demand(
              Demand::of(*m_job, *request.samples, outlinePreviews(request), hasExperts(m_model->trainable().network))),
          m_captions(request.samples->captions()),
          m_text(captionExtremes()) {}

    Plan run() {
        // They do not depend on the plan, so another core can measure them meanwhile.
        std::future<EncoderCosts> encoders = std::async(std::launch::async, [this] { return measureEncoders(); });

        Plan plan{.medium = m_model->medium(),
                  .budget = budgetOn(m_request->devices),
                  .stored = m_stored,
                  .suffersAtFourBits = m_model->suffersAtFourBits(),
                  .blocks = countBlocks(m_model->trainable().network)};
        if (m_job->adapter && !m_job->products) plan.eightBitShare = eightBitShareOn(firstBase());
        std::optional<Search> search;
        for (const Numerics& numerics : leastChangeFirst(plan.eightBitShare)) {
            search.emplace(searchFor(*m_job, numerics, m_request->devices));
            plan.precision = {m_type, numerics.base, numerics.products};
            plan.optimizer = search->dryRun().optimizer();
            plan.chosen = search->fastest(m_demand).value_or(Candidate());
            if (plan.chosen.fits) break;
        }
        if (!plan.chosen.fits) plan.chosen = search->leanest(m_demand);
        const Strategy& strategy = plan.chosen.strategy;
        plan.parts.assign(plan.budget.devices.size(), search->dryRun().parts(strategy));
        for (int rank = 1; rank < std::ssize(strategy.shards); ++rank)
            plan.parts[rank] = search->dryRun().parts(strategy, rank);
        std::future<double> decodingFlops = std::async(std::launch::async, [&] { return measureDecoding(plan); });

        if (plan.chosen.fits) plan.alternatives = search->neighboursOf(strategy, m_demand);
        if (m_request->peakLimitBytes == MemoryAccount::kUnlimited) plan.advice = advise(plan, *search);
        plan.diskBytes = diskBytes(search->dryRun().trainee());
        const StepTime time = search->timeOf(m_demand);
        plan.roundSeconds = time.round(strategy) * costOf(m_demand.heaviestRound.term, m_demand.isGuided());
        const double flops = decodingFlops.get();
        // Only now, since the rehearsal's round is not replayed.
        chooseReplay(plan, *m_job, time, *m_request->file);
        if (m_demand.preview) plan.previewSeconds = time.previews(strategy, *m_demand.preview, flops);

        const auto [text, media, flopsPerPixel] = encoders.get();
        estimateOtherWork(plan, time, search->dryRun().trainee(), flopsPerPixel);
        plan.previewCard = choosePreviewCard(plan, flops);
        plan.codecs.encodes = m_encoding.onDevice.has_value();
        for (int rank = 0; rank < std::ssize(plan.budget.devices); ++rank) {
            plan.codecs.text.push_back(text <= plan.budget.roomForTensors(rank) ? text : 0);
            plan.codecs.media.push_back(media <= plan.budget.roomForTensors(rank) ? media : 0);
        }
        return plan;
    }

private:
    /// A quantised file stays as it is, which changes nothing and takes the least memory.
    [[nodiscard]] BaseFormat firstBase() const {
        if (m_job->baseFormat || !m_job->adapter) return m_job->baseFormat.value_or(BaseFormat::Dense);
        return m_job->products == Products::EightBit ? BaseFormat::Int8Rows : m_stored.format;
    }

    /// An estimate that needs no dry run.
    [[nodiscard]] double stepSeconds(BaseFormat base, Products products, const Strategy& strategy) const {
        const Trainee trainee = traineeFor(*m_job, *m_model, {m_type, base, products});
        return StepTime(*m_model, trainee, m_demand, m_request->devices, m_job->optimizer).step(strategy);
    }

    /// Empty unless the devices' 8-bit products have been timed. The strategy is not known yet, and hardly matters.
    [[nodiscard]] std::optional<double> eightBitShareOn(BaseFormat base) const {
        if (eightBitRatesOf(m_request->devices, base).products == 0) return std::nullopt;
        Strategy usual;
        usual.checkpointAll(Checkpointing::Selective);
        return stepSeconds(base, Products::EightBit, usual) / stepSeconds(base, Products::Same, usual);
    }

    /// What the job asks for, and then whatever it leaves open that saves memory. 4 bits are only ever advised.
    [[nodiscard]] std::vector<Numerics> leastChangeFirst(std::optional<double> eightBitShare) const {
        std::vector<Numerics> ladder{
            {firstBase(), m_job->optimizer.stateFormat, m_job->products.value_or(Products::Same)}};
        if (eightBitShare.value_or(1) <= kClearlyFaster)
            ladder.insert(ladder.begin(), {firstBase(), ladder.back().state, Products::EightBit});
        if (m_job->adapter && !m_job->baseFormat && firstBase() == BaseFormat::Dense)
            ladder.push_back({BaseFormat::Fp8Rows, ladder.back().state});
        // A LoRA's state is too small to be worth it.
        if (!m_job->adapter && m_request->file->at("train.optimizer") == "auto")
            ladder.push_back({BaseFormat::Dense, StateFormat::Int8});
        return ladder;
    }

    [[nodiscard]] Budget budgetOn(const std::vector<RankDevice>& devices) const {
        // Each rank holds a decoded sample while it encodes, or a preview and two copies made in writing it.
        std::int64_t bytes = m_encoding.decodedBytes ? m_encoding.decodedBytes(m_demand.training.front().bucket) : 0;
        if (m_demand.preview) {
            const std::int64_t floats = 3 * pixelsIn(m_demand.preview->size);
            bytes = std::max<std::int64_t>(bytes, 3 * floats * std::int64_t{sizeof(float)});
        }
        if (devices.front().kind != RankDevice::Kind::Cpu) bytes += kRamPerGpu;
        return {devices, m_request->hostBudgetBytes, bytes * std::ssize(devices)};
    }

    [[nodiscard]] CaptionExtremes captionExtremes() const {
        const Bucket& bucket = m_demand.training.front().bucket;
        const bool hasBlank = m_job->draws.captionDropout > 0 || m_captions.empty();
        const std::string shortest = hasBlank ? "" : std::ranges::min(m_captions, {}, &std::string::size);
        return {m_model->placeholder(bucket, m_captions).text, m_model->placeholder(bucket, {&shortest, 1}).text};
    }

    [[nodiscard]] Search searchFor(const Job& job, const Numerics& numerics,
                                   const std::vector<RankDevice>& devices) const {
        OptimizerSettings optimizer = job.optimizer;
        optimizer.stateFormat = numerics.state;
        return {{m_model, job.parallel, budgetOn(devices), m_request->peakLimitBytes},
                {*m_model, traineeFor(job, *m_model, {m_type, numerics.base, numerics.products}), optimizer, m_text,
                 static_cast<int>(devices.size()), oldestOf(devices).computeCapability, m_demand.heaviestRound}};
    }

    [[nodiscard]] EncoderCosts measureEncoders() const {
        if (!m_encoding.onDevice) return {};
        const ImaginedGpu card(oldestOf(m_request->devices).computeCapability);
        const std::int64_t ranks = std::ssize(m_request->devices);
        const std::int64_t texts = std::ssize(std::set(m_captions.begin(), m_captions.end()));
        const std::int64_t perPass = std::min<std::int64_t>(kTextsPerPass, (texts + ranks - 1) / ranks);
        const std::string longest = std::ranges::max(m_captions, {}, &std::string::size);
        Bucket largest = m_demand.training.front().bucket;
        if (m_demand.validation && m_demand.validation->bucket.cost() > largest.cost()) {
            largest = m_demand.validation->bucket;
        }
        // An encoder takes a few frames at a time, so a large picture may need more than a long clip.
        const Bucket widest = std::ranges::max(m_demand.training, {}, [](const Load& load) {
                                  return load.bucket.height * load.bucket.width;
                              }).bucket;
        std::int64_t media = 0;
        const double flopsBefore = imaginedConvolutionFlops();
        std::int64_t pixels = 0;
        for (const Bucket& bucket : std::set{largest, widest}) {
            pixels += pixelsIn(bucket);
            media = std::max(media, mediaEncodingBytes(*m_encoding.onDevice, bucket, m_type));
        }
        const double flopsPerPixel = (imaginedConvolutionFlops() - flopsBefore) / static_cast<double>(pixels);
        return {textEncodingBytes(*m_encoding.onDevice, longest, perPass, m_type), media, flopsPerPixel};
    }

    void estimateOtherWork(Plan& plan, const StepTime& time, const Trainee& trainee, double flopsPerPixel) const {
        if (const std::optional<Load>& held = m_demand.validation) {
            plan.validationSeconds = (m_demand.isGuided() ? 2 : 1) *
                                     time.inference(plan.chosen.strategy, m_model->workload(held->bucket), held->batch);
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
        plan.savingSeconds = trained * stateCopies(m_job->optimizer) / kDiskBytesPerSecond;
        // An export is written, read for its checksum, and copied into export/.
        const double exported = m_request->task->exporter->staysAnAdapter(*m_job) ? trained : 2 * all;
        plan.exportSeconds = 3 * exported / kDiskBytesPerSecond;
        if (!m_encoding.fillsCache) return;
        double seconds = 0;
        for (const auto* samples : {&m_request->samples->training, &m_request->samples->validation}) {
            for (const Sample& sample : *samples) {
                const auto pixels = static_cast<double>(pixelsIn(sample.bucket) * encodingsNeededBy(sample));
                seconds += m_encoding.onDevice
                               ? time.convolutions(pixels * flopsPerPixel) + pixels / kDecodedPixelsPerSecond
                               : kHostSecondsPerSample;
            }
        }
        plan.encodingSeconds = seconds / static_cast<double>(m_request->devices.size()) +
                               (m_encoding.onDevice ? kTextEncoderShare * plan.loadingSeconds : 0);
    }

    /// Fills in the decoder's peaks, and returns its operations.
    double measureDecoding(Plan& plan) const {
        plan.codecs.decoding.assign(plan.budget.devices.size(), 0);
        if (!m_demand.preview || !m_demand.preview->imagineDecoding) return 0;
        plan.codecs.decodes = true;
        const ImaginedGpu card(oldestOf(m_request->devices).computeCapability);
        const GenerationOutline& preview = *m_demand.preview;
        const Decoding whole = previewDecoding(preview, m_type, MemoryAccount::kUnlimited).value_or(Decoding());
        std::map<std::int64_t, std::int64_t> byRoom;
        for (int rank = 0; rank < std::ssize(plan.budget.devices); rank += plan.chosen.strategy.sequence) {
            const std::int64_t room =
                std::max<std::int64_t>(0, plan.budget.roomForTensors(rank, plan.chosen.strategy.sequence) -
                                              plan.chosen.footprints[rank].peakWith({}));
            const auto [known, isNew] = byRoom.try_emplace(room, whole.bytes);
            if (isNew && whole.bytes > room) {
                known->second = previewDecoding(preview, m_type, room).value_or(Decoding()).bytes;
            }
            plan.codecs.decoding[rank] = known->second;
        }
        return whole.flops;
    }

    /// Whether it holds the whole network, a preview's work and its decoder, and can compute as the job does.
    [[nodiscard]] bool canPreview(const Plan& plan, const RankDevice& card, const DryRun& dryRun,
                                  const GenerationOutline& preview) const {
        const int oldest = oldestOf(m_request->devices).computeCapability;
        const int needed = plan.precision.products == Products::EightBit ? oldest : std::min(oldest, kFirstWithBf16);
        const Budget budget = budgetOn({card});
        const std::int64_t freeRam = plan.budget.hostBytes - plan.budget.neededHostBytes(plan.chosen);
        if (card.computeCapability < needed || budget.workingBytes > freeRam) return false;
        // It has no optimizer.
        const Strategy whole{.offloadOptimizer = true};
        const std::int64_t room = budget.roomForTensors(0) - dryRun.residence(whole).kept.device;
        if (room <= 0 || dryRun.sampling(whole, preview).device > room) return false;
        const ImaginedGpu imagined(card.computeCapability);
        return !preview.imagineDecoding || previewDecoding(preview, m_type, room).has_value();
    }

    [[nodiscard]] std::optional<PreviewCard> choosePreviewCard(const Plan& plan, double decodingFlops) const {
        std::optional<PreviewCard> best;
        if (!m_demand.preview || !plan.chosen.fits) return best;
        const Numerics numerics{plan.precision.base, plan.optimizer.stateFormat, plan.precision.products};
        for (const RankDevice& card : m_request->idleCards) {
            const Search search = searchFor(*m_job, numerics, {card});
            const double seconds =
                search.timeOf(m_demand).previews({}, *m_demand.preview, decodingFlops) +
                (card.kind == RankDevice::Kind::Gpu ? kSecondsToStartOnGpu + plan.loadingSeconds : 0);
            if ((!best || seconds < best->seconds) && canPreview(plan, card, search.dryRun(), *m_demand.preview))
                best = {card, seconds};
        }
        return best;
    }

    [[nodiscard]] std::vector<PlanAdvice> advise(const Plan& plan, Search& search) const {
        std::vector<PlanAdvice> advice;
        if (!plan.chosen.fits) {
            advice = adviseSmallerSamples(search, plan.chosen.strategy);
            if (const std::optional<PlanAdvice> lora = adviseLora(plan)) advice.push_back(*lora);
        }
        if (const std::optional<PlanAdvice> fewer = adviseFewerDevices(plan)) advice.push_back(*fewer);
        if (m_job->adapter) {
            if (const std::optional<PlanAdvice> int8 = adviseInt8(plan)) advice.push_back(*int8);
            if (const std::optional<PlanAdvice> nf4 = adviseNf4(plan)) advice.push_back(*nf4);
        }
        if (const auto routing = adviseRouting(plan, *m_model, search.dryRun().trainee(), m_demand))
            advice.push_back(*routing);
        return advice;
    }

    /// `lean` is the leanest strategy that the job allows.
    [[nodiscard]] std::vector<PlanAdvice> adviseSmallerSamples(Search& search, const Strategy& lean) const {
        Shortfall shortfall{.file = m_request->file,
                            .fits = [&](const Bucket& limit) { return search.fitsLike(lean, m_demand.within(limit)); }};
        for (const Load& load : m_demand.training) shortfall.buckets.push_back(load.bucket);
        if (m_demand.validation) shortfall.buckets.push_back(m_demand.validation->bucket);
        if (m_demand.preview) shortfall.preview = m_demand.preview->size;
        return m_request->task->source->adviseSmaller(shortfall);
    }

    [[nodiscard]] std::optional<PlanAdvice> adviseLora(const Plan& plan) const {
        if (m_job->adapter) return std::nullopt;
        Job adapted = *m_job;
        const int rank = m_model->defaults(false).at("train.lora_rank");
        adapted.adapter = AdapterSettings{.rank = rank, .alpha = 1};
        const Numerics numerics{m_job->baseFormat.value_or(BaseFormat::Fp8Rows), m_job->optimizer.stateFormat};
        if (!searchFor(adapted, numerics, m_request->devices).fitsLike(plan.chosen.strategy, m_demand))
            return std::nullopt;
        return PlanAdvice{{{"train.method", "lora"}, {"train.lora_rank", rank}}, {"plan.use_lora", {{"rank", rank}}}};
    }

    /// The whole percent of a step's time that another base would save. Empty if that is not worth its rounding.
    [[nodiscard]] std::optional<long> savingWith(const Plan& plan, BaseFormat base, Products products) const {
        const double enough = plan.chosen.stepSeconds * kWorthRounding;
        // A search takes seconds, so there is one only if the base would gain enough even with its weights on the
        // devices.
        Strategy resident = plan.chosen.strategy;
        if (std::exchange(resident.offloadWeights, false)) resident.stage = 0;
        if (stepSeconds(base, products, resident) > enough) return std::nullopt;
        const std::optional<Candidate> best =
            searchFor(*m_job, {base, plan.optimizer.stateFormat, products}, m_request->devices).fastest(m_demand);
        if (!best || best->stepSeconds > enough) return std::nullopt;
        return std::lround(100 * (1 - best->stepSeconds / plan.chosen.stepSeconds));
    }

    [[nodiscard]] std::optional<PlanAdvice> adviseInt8(const Plan& plan) const {
        const bool isOpen = !m_job->baseFormat && !m_job->products && plan.precision.base != BaseFormat::Int8Rows;
        if (!plan.chosen.fits || !isOpen || eightBitRatesOf(m_request->devices, BaseFormat::Int8Rows).products == 0)
            return std::nullopt;
        const std::optional<long> percent = savingWith(plan, BaseFormat::Int8Rows, Products::EightBit);
        if (!percent) return std::nullopt;
        return PlanAdvice{{{"train.base_precision", "int8"}, {"train.products", "8bit"}},
                          {"plan.faster_in_int8", {{"percent", *percent}}}};
    }

    [[nodiscard]] std::optional<PlanAdvice> adviseNf4(const Plan& plan) const {
        if (plan.precision.base == BaseFormat::Nf4Blocks || m_stored.hasFourBits) return std::nullopt;
        Json settings{{"train.base_precision", "nf4"}};
        if (m_job->products == Products::EightBit) settings["train.products"] = "same";
        const Message cost{plan.suffersAtFourBits ? "plan.four_bits_harm" : "plan.four_bits_cost"};
        if (!plan.chosen.fits) {
            Search search = searchFor(*m_job, {BaseFormat::Nf4Blocks, plan.optimizer.stateFormat}, m_request->devices);
            if (!search.fitsLike(plan.chosen.strategy, m_demand)) return std::nullopt;
            return PlanAdvice{settings, {"plan.fits_in_nf4", {{"cost", cost}}}};
        }
        if (m_job->baseFormat || !plan.chosen.strategy.offloadWeights) return std::nullopt;
        const std::optional<long> percent = savingWith(plan, BaseFormat::Nf4Blocks, Products::Same);
        if (!percent) return std::nullopt;
        return PlanAdvice{settings, {"plan.faster_in_nf4", {{"percent", *percent}, {"cost", cost}}}};
    }

    [[nodiscard]] std::optional<PlanAdvice> adviseFewerDevices(const Plan& plan) const {
        const std::vector<RankDevice> others = withoutWeakest(m_request->devices);
        if (others.empty() || std::ssize(others) % m_job->parallel.sequence.value_or(1) != 0) return std::nullopt;
        const Numerics numerics{plan.precision.base, plan.optimizer.stateFormat, plan.precision.products};
        const std::optional<Candidate> without = searchFor(*m_job, numerics, others).fastest(m_demand);
        if (!without || (plan.chosen.fits && without->stepSeconds > plan.chosen.stepSeconds * kClearlyFaster)) {
            return std::nullopt;
        }
        Json leftOut = Json::array();
        for (const RankDevice& device : m_request->devices) {
            if (std::ranges::count(others, device.selector, &RankDevice::selector) == 0) leftOut.push_back(device.name);
        }
        const auto percent = std::lround(100 * (1 - without->stepSeconds / plan.chosen.stepSeconds));
        return PlanAdvice{{{"parallel.devices", selectorOf(others)}},
                          {plan.chosen.fits ? "plan.faster_without" : "plan.fits_without",
                           {{"names", leftOut}, {"percent", percent}}}};
    }

    [[nodiscard]] std::int64_t diskBytes(const Trainee& trainee) const {
        std::int64_t state = 0;
        for (const Parameter& parameter : trainee.trainable())
            state += parameter.elements() * std::int64_t{sizeof(float)};
        const int copiesPerCheckpoint = stateCopies(m_job->optimizer) + (m_job->adapter ? 1 : 0);
        // One more checkpoint exists while it is being written, and the export is one further copy.
        std::int64_t bytes = state * (copiesPerCheckpoint * (m_job->keepCheckpoints + m_job->exporting.best) + 1);
        // The LoRA file of every save is kept.
        if (m_job->adapter && m_job->saveEvery > 0) bytes += state * (m_job->steps.value_or(0) / m_job->saveEvery);

        if (m_request->task->exporter->traits().reservesWholeModel) {
            for (const auto& [key, part] : m_model->files().parts) bytes += part.files->bytes();
        }
        if (!m_encoding.fillsCache) return bytes;

        std::map<Bucket, std::int64_t> counts;
        for (const Sample& sample : m_request->samples->training) counts[sample.bucket] += encodingsNeededBy(sample);
        for (const Sample& sample : m_request->samples->validation) ++counts[sample.bucket];
        for (const auto& [bucket, count] : counts) {
            bytes += count * bytesIn(m_model->placeholder(bucket, {}).media);
        }
        // The samples that stand for a dataset that is not chosen yet all have one caption.
        const std::size_t texts = std::max(std::set(m_captions.begin(), m_captions.end()).size(),
                                           m_request->samples->training.size() + m_request->samples->validation.size());
        return bytes + static_cast<std::int64_t>(texts) * bytesIn(m_text.longest);
    }

    const PlanRequest* m_request;
    const Job* m_job;
    const Model* m_model;
    StoredBase m_stored;
    EncodingNeeds m_encoding;
    at::ScalarType m_type;
    Demand m_demand;
    std::vector<std::string> m_captions;
    /// The longest caption, encoded.
    CaptionExtremes m_text;
};

}  // namespace

at::ScalarType chooseComputeType(const std::string& wanted, const std::vector<RankDevice>& devices,
                                 const Model* model) {
    const RankDevice& oldest = oldestOf(devices);
    const bool hasBf16 = oldest.computeCapability >= kFirstWithBf16;
    if (wanted == "auto") {
        if (hasBf16) return at::kBFloat16;
        if (model != nullptr && model->overflowsFp16()) return at::kFloat;
        return oldest.computeCapability >= kFirstWithFastFp16 ? at::kHalf : at::kFloat;
    }
    if (wanted != "bf16") return wanted == "fp16" ? at::kHalf : at::kFloat;
    if (!hasBf16 && oldest.kind != RankDevice::Kind::Cpu) throw InputError("bf16_unsupported", {{"name", oldest.name}});
    return at::kBFloat16;
}

Plan makePlan(const PlanRequest& request) {
    // Before any thread of the planner's starts to use LibTorch.
    std::ignore = Rank::imagine(1, 1);
    return Planner(request).run();
}

}  // namespace danlu
