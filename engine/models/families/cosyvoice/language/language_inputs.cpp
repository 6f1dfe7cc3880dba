#include "models/families/cosyvoice/language/language_model.h"
#include "nn/dropout.h"
#include "nn/token_scores.h"

namespace danlu::cosyvoice {
namespace {

using TokenIds = std::vector<std::int64_t>;

constexpr double kInterleavedShare = 0.5;
// Among a sample's pieces.
constexpr std::int64_t kStartRow = 0;
constexpr std::int64_t kTaskRow = 1;
constexpr std::int64_t kSpeakerRow = 2;

TokenIds tokenIdsIn(const Tensor& tokens) {
    if (tokens.is_meta()) return TokenIds(tokens.numel());
    const Tensor ids = tokens.to(at::kLong).contiguous();
    return {ids.const_data_ptr<std::int64_t>(), ids.const_data_ptr<std::int64_t>() + ids.numel()};
}

/// At least one column wide, which padding fills.
Tensor paddedTokenRows(const std::vector<TokenIds>& rows, std::int64_t padding) {
    std::int64_t longest = 1;
    for (const TokenIds& row : rows) longest = std::max(longest, std::ssize(row));
    const Tensor table = at::full({std::ssize(rows), longest}, padding, at::kLong);
    for (std::int64_t index = 0; index < std::ssize(rows); ++index)
        std::ranges::copy(rows[index], table.mutable_data_ptr<std::int64_t>() + index * longest);
    return table;
}

/// Which of the batch's pieces stands at each position, and what should follow it.
struct SequenceLayout {
    TokenIds order;
    TokenIds targets;

    void add(std::int64_t row) {
        order.push_back(row);
        targets.push_back(kNoTarget);
    }
};

/// The sample's pieces begin at `firstRow`, and its text has room for `textRows`.
SequenceLayout layOutSequence(const LanguageConfig& config, const SpeechSequence& sequence, const TokenIds& speech,
                              std::int64_t firstRow, std::int64_t textRows) {
    const std::int64_t textLength = sequence.text.numel();
    const std::int64_t textRow = firstRow + (config.qwen ? kSpeakerRow : kSpeakerRow + 1);
    SequenceLayout layout;
    std::int64_t read = 0;
    std::int64_t spoken = 0;
    const auto addText = [&](std::int64_t end) {
        for (; read < end; ++read) layout.add(textRow + read);
    };
    const auto addSpeech = [&](std::int64_t end, std::int64_t closingToken) {
        for (; spoken < end; ++spoken) {
            layout.targets.back() = speech[spoken];
            layout.add(textRow + textRows + spoken);
        }
        layout.targets.back() = closingToken;
    };

    layout.add(firstRow + kStartRow);
    if (!config.qwen && sequence.speaker.defined()) layout.add(firstRow + kSpeakerRow);
    addText(sequence.instructionLength);
    const bool interleaves = config.qwen && sequence.interleaved &&
                             std::ssize(speech) * config.textRun > (textLength - read) * config.speechRun;
    while (interleaves && read + config.textRun <= textLength) {
        addText(read + config.textRun);
        addSpeech(spoken + config.speechRun, config.fillToken());
    }
    addText(textLength);
    layout.add(firstRow + kTaskRow);
    addSpeech(std::ssize(speech), config.endToken());
    return layout;
}

}  // namespace

TensorMap languageInputs(const LanguageConfig& config, std::span<const SpeechSequence> sequences, at::Device device) {
    std::vector<TokenIds> texts;
    std::vector<TokenIds> speeches;
    for (const SpeechSequence& sequence : sequences) {
        texts.push_back(tokenIdsIn(sequence.text));
        speeches.push_back(tokenIdsIn(sequence.speech));
    }
    TensorMap inputs{{"text", paddedTokenRows(texts, 0)}, {"speech", paddedTokenRows(speeches, 0)}};
    const std::int64_t textRows = inputs.at("text").size(1);
    const std::int64_t rows = (config.qwen ? kSpeakerRow : kSpeakerRow + 1) + textRows + inputs.at("speech").size(1);
    if (!config.qwen) inputs["speaker"] = at::zeros({std::ssize(sequences), config.speakerWidth});

    std::vector<TokenIds> orders;
    std::vector<TokenIds> targets;
    for (std::int64_t index = 0; index < std::ssize(sequences); ++index) {
        const SpeechSequence& sequence = sequences[index];
        SequenceLayout layout = layOutSequence(config, sequence, speeches[index], index * rows, textRows);
        orders.push_back(std::move(layout.order));
        targets.push_back(std::move(layout.targets));
        if (!config.qwen && sequence.speaker.defined() && !sequence.speaker.is_meta())
            inputs.at("speaker")[index].copy_(sequence.speaker.flatten());
    }
    inputs["order"] = paddedTokenRows(orders, 0);
    inputs["targets"] = paddedTokenRows(targets, kNoTarget);
    for (auto& [name, tensor] : inputs) tensor = upload(tensor, device);
    return inputs;
}

TensorMap languageTrainingInputs(const LanguageConfig& config, std::vector<SpeechSequence> sequences,
                                 std::span<const Example> examples, at::Device device) {
    std::vector<Random> randoms;
    for (std::size_t index = 0; index < examples.size(); ++index) {
        const Example& example = examples[index];
        sequences[index].interleaved =
            example.training && example.random.at("interleave").uniform() < kInterleavedShare;
        randoms.push_back(example.random);
    }
    TensorMap inputs = languageInputs(config, sequences, device);
    if (!config.qwen && examples.front().training) {
        const std::int64_t extent = std::max({inputs.at("order").size(1), config.textEncoder.width, config.body.width,
                                              config.textEncoder.feedForwardWidth, config.body.feedForwardWidth});
        inputs[kDropoutKeys] = upload(dropoutKeys(randoms, extent), device);
    }
    return inputs;
}

}  // namespace danlu::cosyvoice
