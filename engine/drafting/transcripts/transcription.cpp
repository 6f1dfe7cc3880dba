#include "drafting/transcripts/transcription.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/scripts.h"
#include "base/text_files.h"
#include "dataset/item_name.h"
#include "dataset/parts/splits.h"
#include "dataset/speech/breaks.h"
#include "drafting/transcripts/chinese.h"
#include "drafting/transcripts/long_recording.h"
#include "models/api/component.h"

namespace danlu::drafting {
namespace {

whisper::RecognitionOptions recognitionOptions(const std::string& given, const whisper::ControlTokens& control) {
    std::string tag = lowerCase(given);
    std::ranges::replace(tag, '_', '-');
    if (tag == "auto") return {};
    const std::string code = tag.substr(0, tag.find('-'));
    std::vector<std::string> known = keysOf(control.languages);
    if (known.empty()) known = {"en"};
    if (std::ranges::count(known, code) == 0)
        throw InputError("transcribe.language_unknown", {{"value", given}, {"known", known}});
    const auto isRegion = [&](const char* part) { return tag.find(part) != std::string::npos; };
    return {code, isChinese(code) && std::ranges::any_of(std::array{"-hant", "-tw", "-hk", "-mo"}, isRegion)};
}

LongRecording listenTo(const DatasetItem& item) {
    const TimeRange range = rangeOf(item);
    return {Loudness::of(item.path, range.startSeconds, range.seconds), range.startSeconds};
}

/// Windows with words that follow each other without a gap, or one window without words.
struct Passage {
    TimeRange range;
    std::vector<Span> tokens;
    TimedText text;
};

std::vector<Passage> passagesOf(const std::vector<TimeRange>& windows, std::span<const PieceText> texts) {
    std::vector<Passage> passages;
    for (std::size_t index = 0; index < windows.size(); ++index) {
        const std::vector<Span>& tokens = texts[index].spans;
        const bool goesOn =
            !passages.empty() && !passages.back().tokens.empty() && !tokens.empty() &&
            windows[index].startSeconds < passages.back().range.startSeconds + passages.back().range.seconds + 1e-3;
        if (!goesOn) passages.push_back({{windows[index].startSeconds}});
        passages.back().range.seconds += windows[index].seconds;
        std::ranges::copy(tokens, std::back_inserter(passages.back().tokens));
    }
    for (Passage& passage : passages) passage.text = TimedText::of(passage.tokens);
    return passages;
}

/// The break that is nearest to the first letter from that time on. Punctuation may be a few letters further off.
std::size_t breakAt(double seconds, const TimedText& text, const std::vector<TextBreak>& breaks) {
    const auto letter = std::ranges::lower_bound(text.letters, seconds, {}, &TimedLetter::fromSeconds);
    if (letter == text.letters.end()) return text.text.size();
    const auto cost = [&](const TextBreak& each) {
        const std::size_t distance = std::max(each.offset, letter->offset) - std::min(each.offset, letter->offset);
        return distance + (each.after == TextBreak::After::Word ? 10 : 0);
    };
    return std::ranges::min(breaks, {}, cost).offset;
}

/// Gives each passage with words its share of the item's own transcript, in place of what the model heard.
void shareOutTranscript(const DatasetItem& item, std::vector<Passage>& passages) {
    constexpr double kLeastAgreement = 0.3;
    std::vector<Span> tokens;
    std::vector<Passage*> spoken;
    for (Passage& passage : passages) {
        if (!passage.text.letters.empty()) spoken.push_back(&passage);
        std::ranges::copy(passage.tokens, std::back_inserter(tokens));
    }
    const TimedText text = alignTranscript(item.caption, TimedText::of(tokens));
    const auto agreeing = std::ranges::count(text.letters, 1.0, &TimedLetter::confidence);
    if (static_cast<double>(agreeing) <= kLeastAgreement * static_cast<double>(text.letters.size()))
        throw InputError("transcribe.transcript_differs", {{"path", labelOf(item)}});

    const std::vector<TextBreak> breaks = breaksIn(text.text);
    std::size_t from = 0;
    for (std::size_t index = 0; index < spoken.size(); ++index) {
        const std::size_t to = index + 1 == spoken.size()
                                   ? text.text.size()
                                   : std::max(from, breakAt(spoken[index + 1]->range.startSeconds, text, breaks));
        spoken[index]->text = text.slice(from, to);
        from = to;
    }
}

std::string commonestLanguage(std::span<const PieceText> texts) {
    std::map<std::string, std::size_t> tokens;
    for (const PieceText& text : texts) tokens[text.language] += text.spans.size();
    return std::ranges::max_element(tokens, {}, [](const auto& entry) { return entry.second; })->first;
}

}  // namespace

Transcription::Transcription(const ModelFolder& model, const std::string& language, bool keepsDigits)
    : m_name(model.name),
      m_checkpoint(model.path),
      m_options(recognitionOptions(language, m_checkpoint.vocabulary.control())) {
    m_options.keepsDigits = keepsDigits;
}

Json Transcription::options() const {
    return {fingerprint(*m_checkpoint.weights), m_options.language, m_options.isTraditional, m_options.keepsDigits};
}

DeviceNeeds Transcription::needs() const {
    // Whisper was trained in fp16, and bf16 would round its weights.
    return {.parameters = m_checkpoint.parameters(),
            .workingBytes = whisper::Recogniser::bytesPerPiece(m_checkpoint.config, at::kFloat),
            .prefersFp16 = true};
}

std::unique_ptr<Drafter> Transcription::load(const DraftingDevice& device, const Dataset& dataset) const {
    return std::make_unique<whisper::Recogniser>(m_checkpoint, m_options, device, dataset);
}

std::vector<TimeRange> Transcription::piecesOf(const DatasetItem& item) const {
    return item.seconds() > kLongestRecordingSeconds ? listenTo(item).windows() : std::vector{rangeOf(item)};
}

std::string Transcription::inWantedScript(const std::string& text, const std::string& language) const {
    if (!isChinese(language)) return text;
    return m_options.isTraditional ? inTraditional(text) : inSimplified(text);
}

ItemDraft Transcription::assemble(const DatasetItem& item, std::span<const PieceText> texts, bool replaces) const {
    const bool keepsWords = needsSplitting(item) && !replaces && !item.caption.empty();
    const auto isWordless = [](const PieceText& text) { return TimedText::of(text.spans).letters.empty(); };
    if (std::ranges::all_of(texts, isWordless)) {
        if (keepsWords) throw InputError("transcribe.transcript_differs", {{"path", labelOf(item)}});
        return {};
    }
    ItemDraft draft{.cuts = needsSplitting(item), .keepsWords = keepsWords, .language = commonestLanguage(texts)};
    if (!draft.cuts) {
        std::vector<Span> tokens;
        for (const PieceText& text : texts) std::ranges::copy(text.spans, std::back_inserter(tokens));
        const TimedText heard = TimedText::of(tokens);
        draft.spans = {{.text = inWantedScript(std::string(trimmed(heard.text)), draft.language),
                        .confidence = confidenceOf(heard.letters)}};
        return draft;
    }

    const LongRecording recording = listenTo(item);
    const std::vector<TimeRange> windows = recording.windows();
    if (windows.size() != texts.size()) throw InputError("edit_overtaken", {{"path", item.path.string()}});
    std::vector<Passage> passages = passagesOf(windows, texts);
    if (keepsWords) shareOutTranscript(item, passages);
    for (const Passage& passage : passages) {
        // A sound without words stays as a part without a transcript, which is listed and does not train.
        if (passage.tokens.empty() && passage.range.seconds < 1.5) continue;
        std::ranges::move(recording.cut(passage.text, passage.range), std::back_inserter(draft.spans));
    }
    if (keepsWords) return draft;
    for (Span& part : draft.spans) {
        // A recording may change its language, and Japanese must keep its own characters.
        const auto window =
            std::ranges::upper_bound(windows, (part.fromSeconds + part.toSeconds) / 2, {}, &TimeRange::startSeconds);
        part.text = inWantedScript(part.text, texts[window - windows.begin() - 1].language);
    }
    return draft;
}

}  // namespace danlu::drafting
