#include "tasks/sequence_generation.h"

namespace danlu {
namespace {

bool anyRankWantsAPass(Rank& rank, bool wantsOne) {
    const Tensor votes = at::full({rank.world.size()}, wantsOne ? 1 : 0, at::dtype(at::kFloat).device(rank.device));
    rank.side.run([&] { rank.world.allGather("unfinished previews", {votes}); }).wait(rank.device);
    return votes.sum().item<int>() > 0;
}

}  // namespace

Generation generateSequences(const SequenceModel& model, const GenerationRequest& request, const LoadOfPreview& load,
                             GenerateSequence generate) {
    const auto run = [&model, prompts = request.prompts, type = request.computeType,
                      usualPasses = load({at::kMeta}).passes, generate = std::move(generate)](
                         Rank& rank, Executor& executor, const FileOfPrompt& fileOf, const Progress& progress) {
        const Unit result = model.result();
        const int ranks = rank.world.size();
        const std::int64_t expected = (std::ssize(prompts) + ranks - 1) / ranks * usualPasses;
        std::int64_t passes = 0;
        const auto infer = [&](Round round) {
            // The number of passes is only an estimate, so progress stays short of its end until all are done.
            if (rank.index() == 0) progress(std::min(passes++, expected - 1), expected);
            return executor.infer(std::move(round), result);
        };
        const RunNetwork runNetwork = [&](TensorMap inputs) {
            rank.setActivity("preview");
            anyRankWantsAPass(rank, true);
            return infer({std::move(inputs)});
        };
        for (int prompt = rank.index(); prompt < std::ssize(prompts); prompt += ranks)
            generate(prompts[prompt], runNetwork, {rank.device, type}, fileOf ? fileOf(prompt) : fs::path());
        while (anyRankWantsAPass(rank, false)) infer({});
        if (rank.index() == 0) progress(expected, expected);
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
