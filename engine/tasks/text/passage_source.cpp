#include "tasks/text/passages.h"
#include "tasks/text/text_task.h"

namespace danlu {
namespace {

/// Holds every passage's tokens in RAM, so it needs no cache.
class PassageSource final : public SampleSource {
public:
    explicit PassageSource(const TextModel& model) : m_model(&model) {}

    void addSamples(SampleSet& set, const Dataset& dataset, const DataSource& source,
                    const Progress& progress) const override {
        addPassages(set, dataset, source, *m_model, progress);
    }

    void finish(SampleSet& set) const override {
        maskHeldOutPassages(set);
        tightenLargestBuckets(set);
        set.validatesAtEveryLevel = false;
    }

    /// One file holds many passages, so each goes by the checksum of its tokens.
    [[nodiscard]] std::string contentMark(const Sample& sample) const override { return sample.content; }

    ExampleReader encode(SampleSet& /*set*/, const EncodingContext& /*context*/) const override {
        const auto load = [model = m_model](const Draw& draw) {
            return exampleOf(draw, model->encodePassage(draw.sample->text.value().passage), {});
        };
        return {.load = load};
    }

    [[nodiscard]] SampleSet nominal(const Job& job) const override {
        const int tokens = job.data.front().maxTokens;
        const Sample longest{.bucket = Bucket::sequence(tokens), .length = tokens, .overhead = kSequenceOverhead};
        return {.training = {longest},
                .validation = std::vector(job.validationSamples, longest),
                .validatesAtEveryLevel = false};
    }

    [[nodiscard]] EncodingNeeds encodingNeeds() const override { return {.fillsCache = false}; }

    [[nodiscard]] std::vector<PlanAdvice> adviseSmaller(const Shortfall& shortfall) const override {
        constexpr int kStep = 64;
        const int longest = std::ranges::max(shortfall.buckets, {}, &Bucket::length).length();
        const auto fits = [&](int steps) { return shortfall.fits(Bucket::sequence(steps * kStep)); };
        const int tokens = kStep * largestThat(0, (longest - 1) / kStep, fits);
        if (tokens == 0) return {};
        return {{{{"data.max_tokens", tokens}}, {"plan.shorter_texts", {{"tokens", tokens}}}}};
    }

private:
    const TextModel* m_model;
};

}  // namespace

std::unique_ptr<SampleSource> makePassageSource(const TextModel& model) {
    return std::make_unique<PassageSource>(model);
}

}  // namespace danlu
