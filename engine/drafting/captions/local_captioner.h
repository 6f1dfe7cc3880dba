#pragma once

#include "drafting/captions/models/vision_language_model.h"
#include "tokenizers/token_spelling.h"
#include "tokenizers/tokenizer.h"

namespace danlu::drafting::captions {

/// A Hugging Face folder of Qwen3-VL or SmolVLM2, checked but not loaded. Safe to use from several threads.
class CaptionModel {
public:
    /// Throws InputError.
    explicit CaptionModel(const fs::path& folder);

    [[nodiscard]] const VisionLanguageDesign& design() const { return m_design; }
    [[nodiscard]] const TensorSource& weights() const { return *m_weights; }
    /// Throws InputError if the tokenizer is another model's.
    [[nodiscard]] PromptIds tokenize(const VisualPrompt& prompt) const;
    [[nodiscard]] bool isEnding(std::int64_t id) const { return std::ranges::count(m_endings, id) > 0; }
    [[nodiscard]] std::string spell(std::span<const std::int64_t> ids) const { return m_spelling.spell(ids); }

private:
    [[nodiscard]] std::int64_t idOf(const std::string& token) const;

    fs::path m_folder;
    VisionLanguageDesign m_design;
    std::shared_ptr<const TensorSource> m_weights;
    std::unique_ptr<Tokenizer> m_tokenizer;
    TokenSpelling m_spelling;
    std::vector<std::int64_t> m_endings;
};

/// Always takes the likeliest token, so a second run writes the same. The model must outlive it.
std::unique_ptr<Captioner> localCaptioner(const CaptionModel& model, const Placement& placement, int mostTokens);

}  // namespace danlu::drafting::captions
