#include "drafting/captions/local_captioner.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "drafting/captions/models/qwen3_vl.h"
#include "drafting/captions/models/smolvlm.h"
#include "weights/hub/digest.h"
#include "weights/safetensors.h"
#include "weights/weight_sets.h"

namespace danlu::drafting::captions {
namespace {

bool alwaysReasons(const fs::path& folder) {
    return std::ranges::any_of(std::array{"chat_template.jinja", "chat_template.json"}, [&](const char* name) {
        return fs::exists(folder / name) && readFile(folder / name).find("<think>") != std::string::npos;
    });
}

VisionLanguageDesign designIn(const fs::path& folder) {
    const Json about{{"path", folder.string()}};
    if (!fs::exists(folder / "config.json")) throw InputError("captions.model_unknown", about);
    const Json config = readJsonFile(folder / "config.json");
    const Json type = config.value("model_type", Json());
    if ((type != "qwen3_vl" && type != "smolvlm") || !config.value("text_config", Json()).is_object())
        throw InputError("captions.model_unknown", about);
    if (config.contains("quantization_config")) throw InputError("captions.model_quantised", about);
    if (alwaysReasons(folder)) throw InputError("captions.model_reasons", about);
    return type == "qwen3_vl" ? qwen3Vl(config) : smolVlm(config);
}

std::shared_ptr<const TensorSource> checkedWeights(const fs::path& folder, const VisionLanguageDesign& design) {
    auto weights = openSafetensors(folder);
    std::ranges::for_each(weightSetAt(folder).files, requireRecordedDigest);
    std::vector<std::string> missing;
    for (const auto& [name, spec] : design.weights()) {
        if (!weights->contains(name) || weights->header(name).shape != spec.shape) missing.push_back(name);
    }
    if (missing.empty()) return weights;
    throw InputError(
        "weights_mismatch",
        {{"path", folder.string()}, {"what", design.title}, {"missing", missing.size()}, {"example", missing.front()}});
}

/// Whether the text ends in the same tokens for the third time running. Greedy decoding seldom leaves such a loop.
bool endsInLoop(const std::vector<std::int64_t>& ids) {
    constexpr std::ptrdiff_t kShortestLoop = 16;
    for (std::ptrdiff_t period = 1;; ++period) {
        const std::ptrdiff_t length = std::max(3 * period, kShortestLoop);
        if (length > std::ssize(ids)) return false;
        if (std::equal(ids.end() - length + period, ids.end(), ids.end() - length)) return true;
    }
}

class LocalCaptioner final : public Captioner {
public:
    LocalCaptioner(const CaptionModel& model, const Placement& placement, int mostTokens)
        : m_model(&model), m_loaded(model.design(), &model.weights(), placement), m_mostTokens(mostTokens) {}

    [[nodiscard]] FootageLimits limits() const override { return m_model->design().limits; }

    Description describe(const Footage& footage, const std::string& instruction, const StopCheck& checkStop) override {
        const VisualPrompt prompt = m_model->design().prompt(footage, instruction);
        std::vector<std::int64_t> written;
        bool hasEnded = false;
        const auto choose = [&](const Tensor& logits) -> std::optional<std::int64_t> {
            const auto [score, place] = logits.to(at::kCPU).to(at::kFloat).max(0);
            if (!std::isfinite(score.item<float>())) throw Error("captions.not_finite");
            const auto id = place.item<std::int64_t>();
            hasEnded = m_model->isEnding(id);
            if (hasEnded || endsInLoop(written)) return std::nullopt;
            return written.emplace_back(id);
        };
        m_loaded.generate(prompt, m_model->tokenize(prompt), m_mostTokens, choose, checkStop);
        return {m_model->spell(written), !hasEnded};
    }

private:
    const CaptionModel* m_model;
    VisionLanguageModel m_loaded;
    int m_mostTokens;
};

}  // namespace

CaptionModel::CaptionModel(const fs::path& folder)
    : m_folder(folder),
      m_design(designIn(folder)),
      m_weights(checkedWeights(folder, m_design)),
      m_tokenizer(openTokenizer(folder)),
      m_spelling(folder),
      m_endings{idOf(m_design.endOfTurn)} {
    const fs::path file = folder / "generation_config.json";
    // One number or several.
    for (const Json& id : fs::exists(file) ? readJsonFile(file).value("eos_token_id", Json()) : Json()) {
        if (id.is_number_integer()) m_endings.push_back(id);
    }
}

std::int64_t CaptionModel::idOf(const std::string& token) const {
    const std::vector<std::int64_t> ids = m_tokenizer->encode(token, CaptionLength::kUncut);
    if (ids.size() != 1) throw InputError("tokenizer.unusable", {{"path", m_folder.string()}});
    return ids[0];
}

PromptIds CaptionModel::tokenize(const VisualPrompt& prompt) const {
    PromptIds result{m_tokenizer->encode(prompt.text, CaptionLength::kUncut), idOf(prompt.placeholder)};
    if (const std::int64_t id = std::ranges::max(result.ids); id >= m_design.decoder.vocabulary)
        throw InputError("text.tokenizer_misfit", {{"id", id}, {"count", m_design.decoder.vocabulary}});
    return result;
}

std::unique_ptr<Captioner> localCaptioner(const CaptionModel& model, const Placement& placement, int mostTokens) {
    return std::make_unique<LocalCaptioner>(model, placement, mostTokens);
}

}  // namespace danlu::drafting::captions
