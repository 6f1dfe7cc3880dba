#pragma once

#include "drafting/catalogue.h"
#include "drafting/whisper/recogniser.h"

namespace danlu::drafting {

/// Transcripts by Whisper. A recording that is too long to train is cut into parts.
class Transcription final : public DraftingMethod {
public:
    /// `language` is "auto" or a code such as "en", "zh" or "zh-TW". Throws InputError.
    Transcription(const ModelFolder& model, const std::string& language, bool keepsDigits = false);

    [[nodiscard]] std::string modelName() const override { return m_name; }
    [[nodiscard]] Json options() const override;
    [[nodiscard]] DeviceNeeds needs() const override;
    [[nodiscard]] std::unique_ptr<Drafter> load(const DraftingDevice& device, const Dataset& dataset) const override;
    [[nodiscard]] std::vector<TimeRange> piecesOf(const DatasetItem& item) const override;
    [[nodiscard]] ItemDraft assemble(const DatasetItem& item, std::span<const PieceText> texts,
                                     bool replaces) const override;

private:
    [[nodiscard]] std::string inWantedScript(const std::string& text, const std::string& language) const;

    std::string m_name;
    whisper::Checkpoint m_checkpoint;
    whisper::RecognitionOptions m_options;
};

}  // namespace danlu::drafting
