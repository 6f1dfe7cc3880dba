#pragma once

#include "dataset/turn.h"
#include "models/api/sequence_model.h"

namespace danlu {

/// The keys of [preview] that decide how text is sampled.
struct TextSampling {
    /// All that will be asked, for previewLoad to find the longest.
    std::vector<std::string> prompts;
    std::uint64_t seed = 0;
    int maxTokens = 0;
    double temperature = 0;
    /// For a model that can reply with or without reasoning first.
    bool reasons = false;
};

/// Tokens, and for each whether the model is to learn to predict it.
struct Passage {
    std::vector<std::int32_t> ids;
    std::vector<bool> learnt;

    [[nodiscard]] int length() const { return static_cast<int>(ids.size()); }
    /// Nothing predicts the first token.
    [[nodiscard]] bool teaches() const { return !ids.empty() && std::ranges::count(learnt, true) > int{learnt[0]}; }
    [[nodiscard]] Passage part(int first, int most) const {
        const int end = std::min(length(), first + most);
        return {{ids.begin() + first, ids.begin() + end}, {learnt.begin() + first, learnt.begin() + end}};
    }
};

/// A model that writes.
class TextModel : public SequenceModel {
public:
    [[nodiscard]] Medium medium() const final { return Medium::Text; }
    [[nodiscard]] TypedModel typed() const final { return this; }

    /// The conversations through which this one is learnt. A model that is shown its earlier replies in another form
    /// than it wrote them needs one for each reply.
    [[nodiscard]] virtual std::vector<std::vector<Turn>> lessonsOf(const std::vector<Turn>& turns) const = 0;
    /// All of a document is learnt, and of a conversation the replies. An outline only estimates the lengths. Throws
    /// InputError for a conversation if the model has no chat template that is known here.
    [[nodiscard]] virtual Passage tokenize(std::span<const Turn> turns) const = 0;
    /// An Example's media, on the host.
    [[nodiscard]] virtual TensorMap encodePassage(const Passage& passage) const = 0;

    [[nodiscard]] virtual bool chats() const = 0;
    /// Whether the model can reply with or without reasoning, and this passage teaches it to reason.
    [[nodiscard]] virtual bool teachesReasoning(const Passage& passage) const = 0;
    /// What a job on conversations should be told about how their replies end.
    [[nodiscard]] virtual std::optional<Message> noteOnEndings() const { return std::nullopt; }
    /// The reply to a user's turn, or how a document goes on.
    [[nodiscard]] virtual std::string write(const RunNetwork& run, const Turn& prompt, const TextSampling& settings,
                                            const Placement& placement) const = 0;
    [[nodiscard]] virtual PreviewLoad previewLoad(const TextSampling& settings, const Placement& placement) const = 0;

    /// Stored tensors that only repeat another, and would be stale in an export.
    [[nodiscard]] virtual std::vector<std::string> repeatedTensors() const = 0;
    /// Completes an export's folder, so that other programs stop writing where Danlu does.
    virtual void writeEndings(const fs::path& /*folder*/) const {}
};

}  // namespace danlu
