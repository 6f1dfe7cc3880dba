#include "drafting/transcripts/spoken_words.h"

#include <algorithm>

#include "base/error.h"
#include "base/scripts.h"
#include "dataset/buckets/cutting.h"
#include "dataset/edit/dialogue.h"
#include "dataset/item_name.h"
#include "job/job_file.h"

namespace danlu::drafting {
namespace {

constexpr std::string_view kBetweenModels = " + ";

Target targetOfDialogue(const JobFile& job) {
    const Json defaults{{"data.width", 1344}, {"data.height", 768}, {"data.frames", 124}, {"data.fps", 24}};
    return Target::from(job, defaults, {Medium::Video, {.frameStride = 17, .shortestClip = 5, .fpsWithSound = 24}});
}

}  // namespace

SpokenWords::SpokenWords(std::unique_ptr<Transcription> transcription, const JobFile& job)
    : m_transcription(std::move(transcription)), m_target(targetOfDialogue(job)) {}

std::vector<TimeRange> SpokenWords::piecesOf(const DatasetItem& item) const {
    DatasetItem cut = item;
    cutIntoWindows(cut, item.picture.value(), m_target);
    if (cut.usage.windows.empty()) throw InputError(cut.problems.back());
    const Window& first = cut.usage.windows.front();
    return {{first.startSeconds, std::min(first.bucket.frames / cut.usage.fps, kLongestRecordingSeconds)}};
}

ItemDraft SpokenWords::assemble(const DatasetItem& item, std::span<const PieceText> texts, bool replaces) const {
    ItemDraft draft = m_transcription->assemble(item, texts, replaces);
    for (Span& span : draft.spans) {
        span.text = withDialogue(withoutAddedDialogue(item.trainedCaption()), englishNameOfLanguage(draft.language),
                                 span.text, m_target.source.captions.linesAreAlternatives);
    }
    return draft;
}

Draft withTranscriber(const DatasetItem& item, Draft heard) {
    // A confidence of 0 says that a scene was cut anew, and wants another description.
    constexpr double kLeastConfidence = 0.001;
    const bool wasRecut = item.draft && item.draft->confidence == 0.0;
    heard.confidence = wasRecut ? 0 : std::max(heard.confidence.value_or(1), kLeastConfidence);
    heard.recipe = item.draft ? item.draft->recipe : "";
    if (!heard.recipe.empty())
        heard.model.insert(0, withoutTranscriber(*item.draft).model + std::string(kBetweenModels));
    return heard;
}

Draft withoutTranscriber(Draft both) {
    both.model = both.model.substr(0, both.model.find(kBetweenModels));
    if (both.confidence != 0.0) both.confidence.reset();
    return both;
}

}  // namespace danlu::drafting
