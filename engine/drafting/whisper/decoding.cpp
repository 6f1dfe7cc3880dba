#include "drafting/whisper/decoding.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "nn/random.h"

namespace danlu::whisper {
namespace {

constexpr float kNever = -std::numeric_limits<float>::infinity();

Tensor repeatedRow(const Tokens& tokens, std::int64_t rows, at::Device device) {
    return upload(at::tensor(tokens).repeat({rows, 1}), device);
}

/// Picks tokens on the device, so that a step waits for it once and downloads four numbers a row.
class TokenPicker {
public:
    TokenPicker(const Network& network, const DecodingOptions& options) : m_temperature(options.temperature) {
        const Checkpoint& checkpoint = network.checkpoint();
        const auto without = [](const Tensor& mask, const Tokens& tokens) {
            return mask.index_fill(0, at::tensor(tokens, at::kLong), kNever);
        };
        const Tensor none = at::zeros({checkpoint.config.vocabulary});
        const Tensor usual = without(none, checkpoint.config.suppressed);
        usual.slice(0, checkpoint.vocabulary.control().end + 1).fill_(kNever);
        m_usual = upload(usual, network.device());
        m_first = upload(without(usual, checkpoint.config.suppressedFirst), network.device());
        m_numerals = upload(options.suppressesNumerals ? without(none, checkpoint.vocabulary.numerals()) : none,
                            network.device());
    }

    /// [B, 4]: the token, its log probability with and without numerals, and that of all unsuppressed tokens.
    [[nodiscard]] Tensor pick(const Tensor& logits_BV, std::int64_t step) const {
        const Tensor usual = (logits_BV + (step == 0 ? m_first : m_usual)).log_softmax(1);
        const Tensor allowed = (usual + m_numerals).log_softmax(1);
        const Tensor tokens = (m_temperature == 0 ? allowed : allowed / m_temperature + gumbel(step)).argmax(1, true);
        const Tensor chosen = usual.gather(1, tokens);
        const Tensor unsuppressed = step == 0 ? logits_BV.log_softmax(1).gather(1, tokens) - chosen : chosen;
        return at::cat({tokens.to(at::kFloat), chosen, allowed.gather(1, tokens), unsuppressed}, 1);
    }

private:
    /// The same for all rows and devices, so that neither changes a text.
    [[nodiscard]] Tensor gumbel(std::int64_t step) const {
        const Random random = Random(std::lround(m_temperature * 10)).at(step);
        const Tensor uniform = (random.uniform(m_usual.sizes().vec(), 0.5) + 0.5).clamp(1e-7, 1 - 1e-7);
        return upload(-(-uniform.log()).log(), m_usual.device());
    }

    double m_temperature;
    Tensor m_usual;
    Tensor m_first;
    Tensor m_numerals;
};

/// Takes a row of TokenPicker::pick, and says whether the text goes on.
bool extend(DecodedText& text, const float* picked, std::int64_t end) {
    if (std::isnan(picked[2])) throw Error("transcribe.not_finite");
    if (text.tokens.empty()) text.soundTag = 1 - std::exp(picked[3]);
    text.meanLogProbability += (picked[2] - text.meanLogProbability) / static_cast<double>(text.tokens.size() + 1);
    const auto token = static_cast<std::int64_t>(picked[0]);
    text.isFinished = token == end;
    if (text.isFinished) return false;
    text.tokens.push_back(token);
    text.probabilities.push_back(std::exp(picked[1]));
    return !endsInLoop(text.tokens);
}

}  // namespace

std::string FirstImpression::likeliestLanguage() const {
    return std::ranges::max_element(languages, {}, [](const auto& entry) { return entry.second; })->first;
}

std::vector<FirstImpression> firstImpressions(const Network& network, DecoderState state) {
    const ControlTokens& control = network.checkpoint().vocabulary.control();
    const Tensor logits = network.decode(repeatedRow({control.start}, state.rows(), network.device()), state);
    const Tensor probabilities = logits.cpu().to(at::kDouble).softmax(1);
    std::vector<FirstImpression> impressions(state.rows());
    for (std::int64_t row = 0; row < state.rows(); ++row) {
        const auto* own = probabilities[row].const_data_ptr<double>();
        auto& [noSpeech, languages] = impressions[row];
        noSpeech = own[control.noSpeech];
        double sum = 0;
        for (const auto& [code, token] : control.languages) sum += languages[code] = own[token];
        for (auto& [code, probability] : languages) probability /= sum;
        if (languages.empty()) languages["en"] = 1;
    }
    return impressions;
}

bool endsInLoop(std::span<const std::int64_t> tokens) {
    constexpr std::size_t kLeastRepeats = 4;
    constexpr std::size_t kLeastTokens = 32;
    for (std::size_t period = 1;; ++period) {
        const std::size_t length = std::max(kLeastRepeats * period, kLeastTokens);
        if (length > tokens.size()) return false;
        const auto tail = tokens.last(length);
        if (std::ranges::equal(tail.subspan(period), tail.first(length - period))) return true;
    }
}

std::vector<DecodedText> decodeText(const Network& network, DecoderState state, const DecodingOptions& options,
                                    const std::function<void()>& beforeToken) {
    const Checkpoint& checkpoint = network.checkpoint();
    const TokenPicker picker(network, options);
    std::vector<DecodedText> texts(state.rows());
    // The text of each row of the state, or null once that has ended.
    std::vector<DecodedText*> open;
    open.reserve(texts.size());
    for (DecodedText& text : texts) open.push_back(&text);

    Tensor tokens = repeatedRow(options.prefix, state.rows(), network.device());
    for (std::int64_t step = 0; std::ssize(options.prefix) + step < checkpoint.config.mostTokens; ++step) {
        beforeToken();
        const Tensor picked = picker.pick(network.decode(tokens, state), step);
        tokens = picked.narrow(1, 0, 1).to(at::kLong);
        const Tensor onHost = picked.cpu();
        std::vector<std::int64_t> going;
        for (std::int64_t row = 0; row < state.rows(); ++row) {
            if (open[row] != nullptr &&
                extend(*open[row], onHost[row].const_data_ptr<float>(), checkpoint.vocabulary.control().end)) {
                going.push_back(row);
            } else {
                open[row] = nullptr;
            }
        }
        if (going.empty()) break;
        // Dropping rows copies the cache, so it waits until half of them have ended.
        if (2 * std::ssize(going) > state.rows()) continue;
        state = state.only(going);
        tokens = tokens.index_select(0, upload(at::tensor(going), network.device()));
        std::erase(open, nullptr);
    }
    return texts;
}

}  // namespace danlu::whisper
