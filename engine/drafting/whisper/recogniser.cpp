#include "drafting/whisper/recogniser.h"
#include "drafting/transcripts/long_recording.h"

#include <algorithm>
#include <cmath>

#include "dataset/item_name.h"
#include "dataset/parts/splits.h"
#include "dataset/sound/sound_rate.h"
#include "drafting/transcripts/chinese.h"
#include "drafting/whisper/token_times.h"
#include "drafting/whisper/voice_activity.h"
#include "models/shared/mel.h"

namespace danlu::whisper {
namespace {

using drafting::Piece;
using drafting::Span;

int batchSizeOn(const drafting::DraftingDevice& device, const Checkpoint& checkpoint) {
    // A CPU is busy with a few rows, while a GPU's decoder mostly waits for its launches.
    const std::int64_t most = isAccelerator(device.placement.device) ? 16 : 4;
    const auto weights = checkpoint.parameters() * static_cast<std::int64_t>(c10::elementSize(device.placement.type));
    const std::int64_t room = device.budgetBytes / 4 * 3 - weights;
    const std::int64_t each = Recogniser::bytesPerPiece(checkpoint.config, device.placement.type);
    return static_cast<int>(std::clamp<std::int64_t>(room / each, 1, most));
}

/// Whisper goes on in the style of its prompt. Without one, its Chinese has either script and little punctuation.
std::string promptFor(const std::string& language, bool isTraditional) {
    if (language != "zh") return {};
    return isTraditional ? "以下是普通話的句子，請加上標點。" : "以下是普通话的句子，请加上标点。";
}

void scaleConfidence(std::vector<Span>& spans, double factor) {
    for (Span& span : spans) span.confidence = span.confidence.value_or(0) * factor;
}

bool isBetter(const DecodedText& fresh, const DecodedText& old) {
    return std::pair(fresh.isFinished, fresh.meanLogProbability) > std::pair(old.isFinished, old.meanLogProbability);
}

}  // namespace

Recogniser::Recogniser(const Checkpoint& checkpoint, RecognitionOptions options, const drafting::DraftingDevice& device,
                       const Dataset& dataset)
    : m_network(checkpoint, device.placement),
      m_options(std::move(options)),
      m_dataset(&dataset),
      m_batchSize(batchSizeOn(device, checkpoint)) {}

std::int64_t Recogniser::bytesPerPiece(const Config& config, at::ScalarType type) {
    // The cache exists twice while rows are dropped from it.
    const std::int64_t cache = 2 * config.decoder.layers * 2 * (kWindowPositions + config.mostTokens) * config.width;
    const std::int64_t activations = kWindowPositions * (8 * config.width + config.encoder.hidden);
    return (cache + activations) * static_cast<std::int64_t>(c10::elementSize(type));
}

Tensor Recogniser::samplesOf(const DatasetItem& item, const TimeRange& range) {
    if (item.picture) {
        const SoundCut cut{range.startSeconds, kWhisperRate, std::llround(range.seconds * kWhisperRate)};
        return at::tensor(m_decoder.clipSound(item.path, cut).samples).view({-1, 2}).mean(1);
    }
    return at::tensor(atRate(m_decoder.sound(item.path, range.startSeconds, range.seconds), kWhisperRate).samples);
}

/// From the middles of the longest recordings, so that it is the same on every device and after a stop.
const std::map<std::string, double>& Recogniser::usualLanguages() {
    constexpr std::size_t kMostSamples = 3;
    if (m_usualLanguages) return *m_usualLanguages;
    std::vector<const DatasetItem*> longest;
    for (const DatasetItem& item : m_dataset->items) {
        if ((item.isRecording() || item.isClipWithSound()) && !item.marks.excluded) longest.push_back(&item);
    }
    std::ranges::sort(longest, {}, [](const DatasetItem* item) { return std::pair(-item->seconds(), item); });
    longest.resize(std::min(longest.size(), kMostSamples));
    std::map<std::string, double> usual;
    for (const DatasetItem* item : longest) {
        const double seconds = std::min<double>(item->seconds(), kWindowSeconds);
        const TimeRange middle{rangeOf(*item).startSeconds + (item->seconds() - seconds) / 2, seconds};
        const Tensor mel = windowMel(samplesOf(*item, middle), m_network.checkpoint().config.melBins);
        const FirstImpression impression = firstImpressions(m_network, m_network.encode(mel.unsqueeze(0))).front();
        for (const auto& [code, probability] : impression.languages)
            usual[code] = std::max(usual[code], probability * (1 - impression.noSpeech));
    }
    return m_usualLanguages.emplace(std::move(usual));
}

/// A word or two can pass for many languages. In doubt, those of the rest of the dataset are favoured.
std::string Recogniser::languageOf(FirstImpression impression) {
    constexpr double kCertain = 0.9;
    constexpr double kUnusual = 0.02;
    if (!m_options.language.empty()) return m_options.language;
    if (impression.languages.at(impression.likeliestLanguage()) < kCertain) {
        for (const auto& [code, share] : usualLanguages()) impression.languages.at(code) *= kUnusual + share;
    }
    return impression.likeliestLanguage();
}

void Recogniser::decodeWithFallback(std::vector<Row>& rows, std::vector<std::int64_t> chosen, const DecoderState& state,
                                    const std::string& language, const drafting::StopCheck& checkStop) const {
    const Tokens prefix =
        m_network.checkpoint().vocabulary.prefix(language, promptFor(language, m_options.isTraditional));
    for (const double temperature : {0.0, 0.2, 0.4, 0.6, 0.8}) {
        std::vector<DecodedText> texts =
            decodeText(m_network, state.only(chosen), {prefix, temperature, !m_options.keepsDigits}, checkStop);
        for (std::size_t index = 0; index < chosen.size(); ++index) {
            DecodedText& best = rows[chosen[index]].text;
            if (temperature == 0 || isBetter(texts[index], best)) best = std::move(texts[index]);
        }
        std::erase_if(chosen, [&](std::int64_t row) { return !deservesRetry(rows[row].impression, rows[row].text); });
        if (chosen.empty()) return;
    }
}

std::vector<Span> Recogniser::spansOf(const DecodedText& text, const Piece& piece, const DecoderState& state,
                                      const std::string& language) const {
    const Vocabulary& vocabulary = m_network.checkpoint().vocabulary;
    // Only a recording that will be cut needs times.
    std::vector<double> times(text.tokens.size() + 1);
    if (needsSplitting(*piece.item))
        times = tokenTimes(m_network, state, vocabulary.prefix(language), text.tokens, piece.range.seconds);

    constexpr std::string_view kBroken = "\uFFFD";
    std::vector<Span> spans;
    for (std::size_t first = 0, end = 1; end <= text.tokens.size(); ++end) {
        // A character may take several tokens.
        std::string spelt = vocabulary.spell(std::span(text.tokens).subspan(first, end - first));
        if (spelt.ends_with(kBroken)) continue;
        for (std::size_t at = 0; (at = spelt.find(kBroken)) != std::string::npos;) spelt.erase(at, kBroken.size());
        const double confidence = std::ranges::min(std::span(text.probabilities).subspan(first, end - first));
        spans.push_back(
            {spelt, piece.range.startSeconds + times[first], piece.range.startSeconds + times[end], confidence});
        first = end;
    }
    if (drafting::isChinese(language)) drafting::punctuateAsChinese(spans);
    return spans;
}

/// For speech on which the model loops at every temperature. Less of it at once usually ends the loop.
drafting::PieceText Recogniser::draftInHalves(const Piece& piece, const Tensor& samples,
                                              const drafting::StopCheck& checkStop) {
    constexpr double kShortestSeconds = 8;
    const double seconds = static_cast<double>(samples.size(0)) / kWhisperRate;
    if (seconds < kShortestSeconds) return {};
    const double middle = quietMiddle(samples);
    const double start = piece.range.startSeconds;
    drafting::PieceText whole;
    for (const TimeRange& range : {TimeRange{start, middle}, TimeRange{start + middle, seconds - middle}}) {
        const drafting::PieceText half = draft(std::vector<Piece>{{piece.item, range}}, checkStop).front();
        // Half of the words would be a wrong transcript.
        if (half.spans.empty()) return {};
        whole.spans.insert(whole.spans.end(), half.spans.begin(), half.spans.end());
        whole.language = half.language;
    }
    return whole;
}

std::vector<drafting::PieceText> Recogniser::draft(std::span<const Piece> pieces,
                                                   const drafting::StopCheck& checkStop) {
    std::vector<drafting::PieceText> results(pieces.size());
    std::vector<Row> rows;
    std::vector<Tensor> mels;
    for (std::size_t index = 0; index < pieces.size(); ++index) {
        const Tensor samples = samplesOf(*pieces[index].item, pieces[index].range);
        if (!risesAndFalls(samples)) continue;
        rows.push_back({index, samples});
        mels.push_back(windowMel(samples, m_network.checkpoint().config.melBins));
    }
    if (rows.empty()) return results;
    checkStop();
    const DecoderState state = m_network.encode(at::stack(mels));

    std::map<std::string, std::vector<std::int64_t>> byLanguage;
    std::vector<FirstImpression> impressions = firstImpressions(m_network, state);
    for (std::int64_t row = 0; row < state.rows(); ++row) {
        byLanguage[languageOf(impressions[row])].push_back(row);
        rows[row].impression = std::move(impressions[row]);
    }
    for (const auto& [language, chosen] : byLanguage) {
        decodeWithFallback(rows, chosen, state, language, checkStop);
        for (const std::int64_t row : chosen) {
            const auto& [piece, samples, impression, text] = rows[row];
            const std::string words = m_network.checkpoint().vocabulary.spell(text.tokens);
            if (!text.isFinished && deservesRetry(impression, text))
                results[piece] = draftInHalves(pieces[piece], samples, checkStop);
            if (!isSpeech(impression, text) || echoesPrompt(words, promptFor(language, m_options.isTraditional)))
                continue;
            results[piece] = {spansOf(text, pieces[piece], state.only({row}), language), language};
            // A recording that is cut gets this check part by part.
            if (!needsSplitting(*pieces[piece].item))
                scaleConfidence(results[piece].spans, drafting::completenessOf(words, voicedSeconds(samples)));
        }
    }
    return results;
}

}  // namespace danlu::whisper
