#include "conformance/miniature.h"
#include "helpers/encoder_checks.h"

namespace danlu::test {
namespace {

Assignments describeCausalLm(Scratch& scratch) {
    JobFile job(scratch.path());
    job.fill({{"output", "out"},
              {"model.path", goldenFile("text_model").string()},
              {"data.path", goldenFile("text_training/chats.jsonl").string()},
              {"train.lora_rank", 4},
              {"train.lora_alpha", 2},
              {"validation.share", 0},
              {"validation.epochs", 0},
              {"validation.every", 100},
              {"parallel.devices", "cpu:1"},
              {"preview.every", 0},
              {"preview.max_tokens", 12}});
    scratch.write("job.toml", job.toToml());
    return {};
}

Assignments describeQwen3(Scratch& scratch) {
    return describeCausalLm(scratch) + Assignments{"model.path=" + goldenFile("qwen3/model").string()};
}

/// Conversations that are long enough for a card's rounding of each tensor to 512 bytes not to count.
Assignments varyQwen3(Scratch& scratch, Dice& dice) {
    std::string rows;
    for (const char letter : std::string("QWXYZ")) {
        const std::string reasoning = "<think>\n" + std::string(dice.between(60, 120), letter) + "\n</think>\n\n";
        rows +=
            toLine({{"instruction", "Go."}, {"output", reasoning + std::string(dice.between(20, 60), letter)}}) + "\n";
    }
    scratch.write("long.jsonl", rows);
    return {"data.path=long.jsonl"};
}

const Miniatures kCausalLmMiniatures({{"text", describeCausalLm, {}, true}, {"qwen3", describeQwen3, varyQwen3}});

}  // namespace
}  // namespace danlu::test
