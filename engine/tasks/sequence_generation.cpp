#include "tasks/sequence_generation.h"

namespace danlu {
namespace {

/// Adds up the prompts that each rank has still to finish.
int unfinishedOnAllRanks(Rank& rank, int own) {
    const Tensor votes = at::full({rank.world.size()}, own, at::dtype(at::kFloat).device(rank.device));
    rank.side.run([&] { rank.world.allGather("unfinished previews", {votes}); }).wait(rank.device);
    return votes.sum().item<int>();
}

}  // namespace

Generation generateSequences(const SequenceModel& model, const GenerationRequest& request, const LoadOfPreview& load,
                             GenerateSequence generate) {
    const auto run = [&model, prompts = request.prompts, type = request.computeType,
                      countsPrompts = request.samples != nullptr, usualPasses = load({at::kMeta}).passes,
                      generate = std::move(generate)](Rank& rank, Executor& executor, const FileOfPrompt& fileOf,
                                                      const Progress& progress) {
        const Unit result = model.result();
        const int ranks = rank.world.size();
        const auto count = static_cast<int>(prompts.size());
        const std::int64_t expected = std::int64_t{(count + ranks - 1) / ranks} * usualPasses;
        std::int64_t passes = 0;
        const auto anyRankWantsAPass = [&](int ownUnfinished) {
            const int unfinished = unfinishedOnAllRanks(rank, ownUnfinished);
            if (rank.index() == 0 && countsPrompts) {
                progress(count - unfinished, count);
            } else if (rank.index() == 0) {
                // The number of passes is only an estimate, so progress stays short of its end until all are done.
                progress(unfinished > 0 ? std::min(passes++, expected - 1) : expected, expected);
            }
            return unfinished > 0;
        };
        for (int prompt = rank.index(); prompt < count; prompt += ranks) {
            const RunNetwork runNetwork = [&](TensorMap inputs) {
                rank.setActivity("preview");
                anyRankWantsAPass((count - prompt + ranks - 1) / ranks);
                return executor.infer({std::move(inputs)}, result);
            };
            generate(prompts[prompt], runNetwork, {rank.device, type}, fileOf ? fileOf(prompt) : fs::path());
        }
        while (anyRankWantsAPass(0)) executor.infer({}, result);
    };
    return {.run = run};
}

GenerationOutline outlineSequences(const SequenceModel& model, std::size_t prompts, LoadOfPreview load) {
    const int passes = load({at::kMeta}).passes;
    const auto imagine = [&model, load = std::move(load)](const Bucket& /*size*/, const TensorMap& /*caption*/,
                                                          const Placement& placement) {
        return [&model, load, placement](Rank& /*rank*/, Executor& executor) {
            // The inputs are held through the pass, as a decoder holds its cache.
            const TensorMap inputs = load(placement).inputs;
            executor.infer({inputs}, model.result());
        };
    };
    // A pass over one token is all overhead and the reading of weights, so it has no workload. The networks that stay
    // frozen are left out.
    return {.prompts = std::max(1, static_cast<int>(prompts)), .passes = passes, .imagine = imagine};
}

const Sample& unseenSample(const SampleSet& samples) {
    return (samples.validation.empty() ? samples.training : samples.validation).front();
}

}  // namespace danlu
