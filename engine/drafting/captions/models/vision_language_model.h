#pragma once

#include <optional>

#include "drafting/captions/captioner.h"
#include "models/shared/llama.h"
#include "weights/tensor_source.h"

// A vision tower whose features take the place of some tokens in a Llama decoder's prompt.

namespace danlu::drafting::captions {

inline constexpr int kMostWrittenTokens = 512;

struct VisualPrompt {
    /// Holds `placeholder` once for each feature of each view, before any words of the user.
    std::string text;
    std::string placeholder;
    /// Bytes on the host. A view is what the tower sees at once: one picture, or a few frames.
    Tensor views_NCTHW;
    /// Of a view's features.
    std::int64_t rows = 0;
    std::int64_t columns = 0;
};

struct PromptIds {
    std::vector<std::int64_t> ids;
    std::int64_t placeholder = 0;
};

/// All that sets one such model apart, without its weights.
struct VisionLanguageDesign {
    std::string title;
    LlamaConfig decoder;
    /// Reads one view as "pixels" [3, T, H, W], from -1 to 1. Returns "features" [rows * columns, decoder's width].
    Network tower;
    /// DeepStack: the tower also returns so many "deep.K", each of which is added after the decoder's layer K.
    int deepFeatures = 0;
    /// For M-RoPE, whether each pair of a head's channels follows the time (0), the row (1) or the column (2). Without
    /// it, features are numbered like words.
    std::vector<std::int64_t> rotaryAxes;
    std::string endOfTurn;
    FootageLimits limits;
    /// It writes only English, and follows only the simplest instructions.
    bool isSmall = false;
    std::function<VisualPrompt(const Footage& footage, const std::string& instruction)> prompt;

    /// By name.
    [[nodiscard]] std::map<std::string, WeightSpec> weights() const;
    [[nodiscard]] DeviceNeeds needs() const;
};

/// The decoder within such a model's config.json, whose weights' names begin with `trunk`. Throws InputError.
LlamaConfig decoderWithin(const Json& config, const LlamaArchitecture& architecture, const std::string& trunk);

/// A model whose weights stay on one device.
class VisionLanguageModel {
public:
    /// From the logits of the next token to that token, or to nothing to end the text.
    using Choose = std::function<std::optional<std::int64_t>(const Tensor& logits)>;

    /// The design must outlive it. On the meta device, `weights` may be null.
    VisionLanguageModel(const VisionLanguageDesign& design, const TensorSource* weights, const Placement& placement);

    void generate(const VisualPrompt& prompt, const PromptIds& ids, int mostTokens, const Choose& choose,
                  const StopCheck& checkStop) const;

private:
    [[nodiscard]] TensorMap run(const Network& network, TensorMap activations, const StopCheck& checkStop) const;
    /// What the tower returns, for all views in turn.
    [[nodiscard]] TensorMap look(const Tensor& views_NCTHW, const StopCheck& checkStop) const;

    const VisionLanguageDesign* m_design;
    Network m_decoder;
    Placement m_placement;
    TensorMap m_weights;
};

}  // namespace danlu::drafting::captions
