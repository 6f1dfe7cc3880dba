#pragma once

#include "dataset/media/range_decoder.h"
#include "drafting/method.h"
#include "drafting/whisper/decoding.h"

namespace danlu::whisper {

struct RecognitionOptions {
    /// Whisper's code, or empty to find each piece's own.
    std::string language;
    /// Whether Chinese is written in Traditional characters.
    bool isTraditional = false;
    bool keepsDigits = false;
};

/// Writes down what is said in pieces of recordings, and nothing where nobody speaks.
class Recogniser final : public drafting::Drafter {
public:
    /// The checkpoint and the dataset must outlive it.
    Recogniser(const Checkpoint& checkpoint, RecognitionOptions options, const drafting::DraftingDevice& device,
               const Dataset& dataset);

    [[nodiscard]] int batchSize() const override { return m_batchSize; }
    std::vector<drafting::PieceText> draft(std::span<const drafting::Piece> pieces,
                                           const drafting::StopCheck& checkStop) override;

    /// The memory that each piece of a batch takes.
    static std::int64_t bytesPerPiece(const Config& config, at::ScalarType type);

private:
    /// A piece that goes through the model.
    struct Row {
        std::size_t piece = 0;
        Tensor samples;
        FirstImpression impression;
        DecodedText text;
    };

    [[nodiscard]] Tensor samplesOf(const DatasetItem& item, const TimeRange& range);
    [[nodiscard]] std::string languageOf(FirstImpression impression);
    [[nodiscard]] const std::map<std::string, double>& usualLanguages();
    void decodeWithFallback(std::vector<Row>& rows, std::vector<std::int64_t> chosen, const DecoderState& state,
                            const std::string& language, const drafting::StopCheck& checkStop) const;
    [[nodiscard]] std::vector<drafting::Span> spansOf(const DecodedText& text, const drafting::Piece& piece,
                                                      const DecoderState& state, const std::string& language) const;

    [[nodiscard]] drafting::PieceText draftInHalves(const drafting::Piece& piece, const Tensor& samples,
                                                    const drafting::StopCheck& checkStop);

    Network m_network;
    RecognitionOptions m_options;
    const Dataset* m_dataset;
    int m_batchSize;
    RangeDecoder m_decoder;
    std::optional<std::map<std::string, double>> m_usualLanguages;
};

}  // namespace danlu::whisper
