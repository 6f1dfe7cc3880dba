// Describes decoded frames with a captioning model, and stores the prompts, pixels, tokens and times.
// tests/reference/check_smolvlm.py runs it beside transformers.

#include <chrono>
#include <ctime>
#include <iostream>

#include "drafting/captions/local_captioner.h"
#include "weights/safetensors.h"

namespace danlu::drafting::captions {
namespace {

void describeAll(const std::vector<std::string>& words) {
    const CaptionModel model(words[1]);
    const VisionLanguageModel loaded(model.design(), &model.weights(), {});
    // The weights are mapped, and would otherwise be read from the disk within the first case's time.
    for (const std::string& name : model.weights().names()) std::ignore = model.weights().tensor(name).sum();
    TensorMap results;
    for (const auto& [name, frames_THWC] : loadSafetensors(words[2])) {
        const auto* bytes = frames_THWC.const_data_ptr<std::uint8_t>();
        const Footage footage{{.count = static_cast<int>(frames_THWC.size(0)),
                               .height = static_cast<int>(frames_THWC.size(1)),
                               .width = static_cast<int>(frames_THWC.size(2)),
                               .fps = 1,
                               .rgb_THWC = {bytes, bytes + frames_THWC.numel()}}};
        const auto start = std::chrono::steady_clock::now();
        const std::clock_t cpuStart = std::clock();
        const VisualPrompt prompt = model.design().prompt(footage, words[4]);
        const PromptIds ids = model.tokenize(prompt);
        std::vector<std::int64_t> written;
        const auto choose = [&](const Tensor& logits) -> std::optional<std::int64_t> {
            written.push_back(logits.argmax().item<std::int64_t>());
            return model.isEnding(written.back()) ? std::nullopt : std::optional(written.back());
        };
        loaded.generate(prompt, ids, std::stoi(words[5]), choose, [] {});
        const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
        const double cpu = static_cast<double>(std::clock() - cpuStart) / CLOCKS_PER_SEC;
        results.insert({{name + ".prompt", at::tensor(ids.ids)},
                        {name + ".pixels", prompt.views_NCTHW.contiguous()},
                        {name + ".written", at::tensor(written)},
                        {name + ".seconds", at::tensor(std::vector{wall.count(), cpu})}});
    }
    saveSafetensors(words[3], results);
}

}  // namespace
}  // namespace danlu::drafting::captions

int main(int argc, char** argv) {
    if (argc != 6) {
        std::cerr << "Usage: bench-captions MODEL FRAMES.safetensors RESULTS.safetensors INSTRUCTION MOST_TOKENS\n";
        return 2;
    }
    danlu::drafting::captions::describeAll({argv, argv + argc});
}
