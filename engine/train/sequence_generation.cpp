#include "train/sequence_generation.h"

namespace danlu {

void generateSequences(int prompts, const GenerateSequence& generate, const Model& model, Executor& executor,
                       Rank& rank, const Progress& progress) {
    const Unit result = model.result();
    const int ranks = rank.world.size();
    const auto anyWantsAPass = [&](int unfinished) {
        const Tensor counts = at::full({ranks}, unfinished, at::dtype(at::kFloat).device(rank.device));
        rank.side.run([&] { rank.world.allGather("unfinished previews", {counts}); }).wait(rank.device);
        const int all = counts.sum().item<int>();
        if (rank.index() == 0) progress(prompts - all, prompts);
        return all > 0;
    };
    for (int prompt = rank.index(); prompt < prompts; prompt += ranks) {
        generate(prompt, [&](TensorMap inputs) {
            rank.setActivity("preview");
            anyWantsAPass((prompts - prompt + ranks - 1) / ranks);
            return executor.infer({std::move(inputs)}, result);
        });
    }
    while (anyWantsAPass(0)) executor.infer({}, result);
}

}  // namespace danlu
