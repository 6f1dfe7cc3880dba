#pragma once

#include "dataset/usage.h"
#include "drafting/transcripts/transcription.h"

namespace danlu::drafting {

/// Adds what is said in a clip to its caption. It hears only what trains, so that the caption promises no other words.
class SpokenWords final : public DraftingMethod {
public:
    /// The job's [data] says how much of a clip trains. Where it is silent, MiniMax-H3's defaults do.
    SpokenWords(std::unique_ptr<Transcription> transcription, const JobFile& job);

    [[nodiscard]] std::string modelName() const override { return m_transcription->modelName(); }
    [[nodiscard]] Json options() const override { return m_transcription->options(); }
    [[nodiscard]] DeviceNeeds needs() const override { return m_transcription->needs(); }
    [[nodiscard]] std::unique_ptr<Drafter> load(const DraftingDevice& device, const Dataset& dataset) const override {
        return m_transcription->load(device, dataset);
    }
    [[nodiscard]] std::vector<TimeRange> piecesOf(const DatasetItem& item) const override;
    [[nodiscard]] ItemDraft assemble(const DatasetItem& item, std::span<const PieceText> texts,
                                     bool replaces) const override;

private:
    std::unique_ptr<Transcription> m_transcription;
    Target m_target;
};

/// The record of a caption that has got the words of `heard`. One that a captioner drafted keeps its recipe, and names
/// both models; any other has no recipe.
Draft withTranscriber(const DatasetItem& item, Draft heard);
/// The captioner's own record again.
Draft withoutTranscriber(Draft both);

}  // namespace danlu::drafting
