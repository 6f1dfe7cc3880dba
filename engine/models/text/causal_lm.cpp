#include "models/text/causal_lm.h"

#include "base/error.h"
#include "models/text/chat_template.h"
#include "nn/shape_kernels.h"
#include "nn/token_scores.h"
#include "tokenizers/token_spelling.h"

namespace danlu {
namespace {

/// Between English's four and Chinese's two or three.
constexpr std::size_t kBytesPerToken = 3;
/// What the planner allows for a preview's prompt beside its own text: a template and a system prompt.
constexpr std::int64_t kTemplateTokens = 64;
constexpr const char* kGenerationConfig = "generation_config.json";

/// Newer folders keep it in a file, and older ones in the tokenizer's config, perhaps as one of several.
std::string templateSource(const fs::path& folder, const Json& config) {
    if (fs::exists(folder / "chat_template.jinja")) return readFile(folder / "chat_template.jinja");
    const Json source = config.value("chat_template", Json());
    if (source.is_string()) return source;
    for (const Json& each : source) {
        if (each.is_object() && each.value("name", Json()) == "default") return each.value("template", "");
    }
    return {};
}

/// A tokenizer with what the files around it say.
struct Vocabulary {
    explicit Vocabulary(const ModelFiles& files)
        : tokenizer(files.tokenizer(kTokenizer)), spelling(files.path(kTokenizer)) {
        const fs::path& path = files.path(kTokenizer);
        const fs::path folder = fs::is_directory(path) ? path : path.parent_path();
        const fs::path file = folder / "tokenizer_config.json";
        const Json config = fs::exists(file) ? readJsonFile(file) : Json::object();
        chat = ChatTemplate(config.is_object() ? templateSource(folder, config) : "");
        const std::vector<std::int64_t> around = tokenizer->encode("", CaptionLength::kUncut);
        beginning.assign(around.begin(),
                         std::ranges::mismatch(around, tokenizer->encode("a", CaptionLength::kUncut)).in1);
        appended = std::ssize(around) - std::ssize(beginning);
        for (const Json& stored : {files.config(kTransformer), files.json(kGenerationConfig)}) {
            // One number or several.
            for (const Json& id : stored.is_object() ? stored.value("eos_token_id", Json()) : Json()) {
                if (id.is_number_integer()) endings.push_back(id);
            }
        }
        const std::vector<std::int64_t> turn = idsOf(chat.endOfTurn());
        // Where the end of a turn is no token of its own, stopping at any of its pieces would cut replies short.
        if (turn.size() != 1) return;
        const Json named = config.value("eos_token", Json());
        const bool knowsTurn = std::ranges::count(endings, turn[0]) > 0 ||
                               (named.is_object() ? named.value("content", Json()) : named) == chat.endOfTurn();
        if (!knowsTurn && !endings.empty()) unknownTurnEnd = turn[0];
        endings.push_back(turn[0]);
    }

    /// Without what the tokenizer puts around every text.
    [[nodiscard]] std::vector<std::int64_t> idsOf(const std::string& text) const {
        const std::vector<std::int64_t> ids = tokenizer->encode(text, CaptionLength::kUncut);
        return {ids.begin() + std::ssize(beginning), ids.end() - appended};
    }

    std::unique_ptr<Tokenizer> tokenizer;
    TokenSpelling spelling;
    ChatTemplate chat{""};
    std::vector<std::int64_t> beginning;
    std::int64_t appended = 0;
    /// The first ends a document.
    std::vector<std::int64_t> endings;
    /// Set for a base model, which has a template but was never trained on its end of a turn. A LoRA could not teach it
    /// that token, and other programs would not stop there, so replies are taught to end as its documents do.
    std::optional<std::int64_t> unknownTurnEnd;
};

std::int64_t chooseToken(const Tensor& logits, double temperature, const Random& random) {
    if (temperature == 0) return logits.argmax().item<std::int64_t>();
    const Tensor sums = (logits.to(at::kCPU).to(at::kDouble).flatten() / temperature).softmax(0).cumsum(0);
    return std::min((sums < random.uniform()).sum().item<std::int64_t>(), sums.numel() - 1);
}

class CausalLmModel final : public TextModel {
public:
    explicit CausalLmModel(CausalLm model) : m_model(std::move(model)), m_decoder{std::move(m_model.network)} {
        if (!m_model.files.has(kTransformer)) return;
        m_decoder.weights = m_model.files.weights(kTransformer);
        m_vocabulary.emplace(m_model.files);
    }

    [[nodiscard]] Json defaults(bool fullFinetune) const override { return m_model.defaults(fullFinetune); }

    [[nodiscard]] Geometry geometry() const override { return {.sideMultiple = 1, .frameStride = 1}; }
    [[nodiscard]] std::optional<CaptionLength> measureCaption(const std::string& /*caption*/) const override {
        return std::nullopt;
    }

    [[nodiscard]] std::vector<std::vector<Turn>> lessonsOf(const std::vector<Turn>& turns) const override {
        if (!m_vocabulary || turns.front().role == Turn::Role::Document) return {turns};
        return m_vocabulary->chat.lessonsOf(turns);
    }

    [[nodiscard]] Passage tokenize(std::span<const Turn> turns) const override {
        Passage passage = opening(turns, ChatTemplate::Next::Nothing);
        if (m_vocabulary && turns.front().role == Turn::Role::Document && !m_vocabulary->endings.empty()) {
            append(passage, {m_vocabulary->endings.front()}, true);
        }
        return passage;
    }

    [[nodiscard]] TensorMap encodePassage(const Passage& passage) const override {
        std::vector<std::int64_t> targets(passage.ids.size(), kNoTarget);
        for (std::size_t i = 1; i < targets.size(); ++i) {
            if (!passage.learnt[i]) continue;
            const bool endsReply = m_vocabulary && m_vocabulary->unknownTurnEnd == passage.ids[i] &&
                                   (i + 1 == targets.size() || !passage.learnt[i + 1]);
            targets[i - 1] = endsReply ? m_vocabulary->endings.front() : passage.ids[i];
        }
        return {{"ids", at::tensor(passage.ids).to(at::kLong)}, {"targets", at::tensor(targets)}};
    }

    [[nodiscard]] const Component& trainable() const override { return m_decoder; }
    [[nodiscard]] Unit loss() const override { return tokenLoss(); }

    [[nodiscard]] TensorMap trainingInputs(std::span<const Example> examples,
                                           const Placement& placement) const override {
        std::int64_t longest = 0;
        for (const Example& example : examples) longest = std::max(longest, example.media.at("ids").size(0));
        // Few lengths remain, so that a GPU meets each of them often enough to replay it.
        constexpr std::int64_t kLengthStep = 16;
        longest = (longest + kLengthStep - 1) / kLengthStep * kLengthStep;
        TensorMap inputs;
        for (const auto& [name, padding] : {std::pair("ids", std::int64_t{0}), std::pair("targets", kNoTarget)}) {
            const Tensor rows = inputs[name] =
                at::full({std::ssize(examples), longest}, padding, at::dtype(at::kLong).device(placement.device));
            for (std::int64_t i = 0; i < rows.size(0); ++i) {
                const Tensor& own = examples[i].media.at(name);
                rows[i].narrow(0, 0, own.size(0)).copy_(upload(own, placement.device));
            }
        }
        return inputs;
    }

    [[nodiscard]] Example placeholder(const Bucket& bucket, std::span<const std::string> /*captions*/) const override {
        return {.media = {{"ids", standIn(bucket.frames, at::kLong)}, {"targets", standIn(bucket.frames, at::kLong)}}};
    }

    [[nodiscard]] Workload workload(const Bucket& bucket) const override { return m_model.workload(bucket.frames); }

    [[nodiscard]] Unit result() const override { return {.name = "result", .reads = {"logits"}, .run = passOn}; }

    [[nodiscard]] PreviewLoad previewLoad(const TextSampling& settings, const Placement& placement) const override {
        std::int64_t prompt = 0;
        for (const std::string& text : settings.prompts) {
            prompt = std::max<std::int64_t>(prompt, tokenize(std::array{Turn{.text = text}}).length());
        }
        prompt += kTemplateTokens;
        return {{{"ids", at::empty({1, prompt}, at::dtype(at::kLong).device(placement.device))},
                 {"cache", m_model.makeCache(prompt + settings.maxTokens, placement)}},
                settings.maxTokens};
    }

    [[nodiscard]] bool chats() const override { return m_vocabulary && m_vocabulary->chat.isSupported(); }

    [[nodiscard]] bool teachesReasoning(const Passage& passage) const override {
        if (!m_vocabulary || !m_vocabulary->chat.hasReasoningSwitch()) return false;
        const std::vector<std::int64_t> start = m_vocabulary->idsOf(ChatTemplate::kReasoningStart);
        const auto first = passage.ids.begin() + (std::ranges::find(passage.learnt, true) - passage.learnt.begin());
        return std::mismatch(start.begin(), start.end(), first, passage.ids.end()).first == start.end();
    }

    [[nodiscard]] std::optional<Message> noteOnEndings() const override {
        if (!m_vocabulary || !m_vocabulary->unknownTurnEnd) return std::nullopt;
        return Message{"text.ends_with_own_token",
                       {{"turn", m_vocabulary->chat.endOfTurn()}, {"id", m_vocabulary->endings.front()}}};
    }

    void writeEndings(const fs::path& folder) const override {
        Json config = m_model.files.json(kGenerationConfig);
        if (!config.is_object()) config = Json::object();
        const Json stored = config.value("eos_token_id", Json::array());
        Json ids = stored.is_array() ? stored : stored.is_null() ? Json::array() : Json::array({stored});
        const std::size_t before = ids.size();
        for (const std::int64_t id : m_vocabulary->endings) {
            if (std::count(ids.begin(), ids.end(), id) == 0) ids.push_back(id);
        }
        if (ids.size() == before) return;
        config["eos_token_id"] = ids;
        // With this key, transformers would make the settings anew from config.json.
        config.erase("_from_model_config");
        writeFileAtomically(folder / kGenerationConfig, config.dump(2) + "\n");
    }

    [[nodiscard]] std::string write(const RunNetwork& run, const Turn& prompt, const TextSampling& settings,
                                    const Placement& placement) const override {
        using enum ChatTemplate::Next;
        const Passage passage = opening(std::array{prompt}, settings.reasons ? Reply : DirectReply);
        if (!m_vocabulary || passage.ids.empty()) throw InputError("text.prompt_empty");
        const Tensor cache = m_model.makeCache(passage.length() + settings.maxTokens, placement);
        std::vector<std::int64_t> next(passage.ids.begin(), passage.ids.end());
        std::vector<std::int64_t> written;
        for (std::int64_t offset = 0; std::ssize(written) < settings.maxTokens;) {
            const Tensor ids = upload(at::tensor(next).unsqueeze(0), placement.device);
            const Tensor logits = run({{"ids", ids}, {"cache", cache}, {"offset", at::tensor(offset)}}).at("logits");
            offset += std::ssize(next);
            next = {chooseToken(logits, settings.temperature, Random(settings.seed).at(offset))};
            if (std::ranges::count(m_vocabulary->endings, next[0]) > 0) break;
            written.push_back(next[0]);
        }
        return m_vocabulary->spelling.spell(written);
    }

    [[nodiscard]] std::string adapterName(const std::string& module) const override {
        return "base_model.model." + module;
    }
    /// PEFT's file is adapter_model.safetensors.
    [[nodiscard]] std::vector<Expert> experts() const override { return {{.name = "model"}}; }
    [[nodiscard]] std::vector<std::string> repeatedTensors() const override { return m_model.repeatedTensors; }
    [[nodiscard]] const ModelFiles& files() const override { return m_model.files; }

private:
    void append(Passage& passage, const std::vector<std::int64_t>& ids, bool learnt) const {
        for (const std::int64_t id : ids) {
            if (id < 0 || id >= m_model.vocabulary) {
                throw InputError("text.tokenizer_misfit", {{"id", id}, {"count", m_model.vocabulary}});
            }
            passage.ids.push_back(static_cast<std::int32_t>(id));
        }
        passage.learnt.resize(passage.ids.size(), learnt);
    }

    /// A document is left without its end.
    [[nodiscard]] Passage opening(std::span<const Turn> turns, ChatTemplate::Next next) const {
        Passage passage;
        if (!m_vocabulary) {
            for (const Turn& turn : turns)
                append(passage, std::vector<std::int64_t>(turn.text.size() / kBytesPerToken + 2), true);
            return passage;
        }
        append(passage, m_vocabulary->beginning, false);
        const bool isDocument = turns.front().role == Turn::Role::Document;
        for (const auto& [text, learnt] : isDocument ? std::vector<ChatTemplate::Piece>{{turns.front().text, true}}
                                                     : m_vocabulary->chat.render(turns, next)) {
            append(passage, m_vocabulary->idsOf(text), learnt);
        }
        return passage;
    }

    /// Its network has moved to m_decoder.
    CausalLm m_model;
    Component m_decoder;
    std::optional<Vocabulary> m_vocabulary;
};

}  // namespace

Json causalLmDefaults(bool fullFinetune) {
    return {{"data.max_tokens", 1024},    {"train.lora_rank", 16},
            {"train.epochs", 3},          {"train.batch", 8},
            {"train.schedule", "cosine"}, {"train.learning_rate", fullFinetune ? 2e-5 : 2e-4},
            {"train.save_every", 500},    {"validation.share", 0.05},
            {"validation.every", 0},      {"validation.epochs", 1},
            {"preview.every", 500},       {"preview.max_tokens", 128},
            {"preview.temperature", 0.0}, {"export.best", 3}};
}

std::unique_ptr<TextModel> makeTextModel(CausalLm model) {
    return std::make_unique<CausalLmModel>(std::move(model));
}

}  // namespace danlu
