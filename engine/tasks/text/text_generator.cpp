#include "tasks/sequence_generation.h"
#include "tasks/text/text_task.h"

namespace danlu {
namespace {

TextSampling textSamplingOf(const JobFile& file, const std::vector<std::string>& prompts) {
    return {.prompts = prompts,
            .seed = file.at("preview.seed"),
            .maxTokens = file.values().value("preview.max_tokens", 0),
            .temperature = file.values().value("preview.temperature", 0.0),
            .reasons = file.values().value("preview.form", "") == "reasoning"};
}

class TextGenerator final : public Generator {
public:
    explicit TextGenerator(const TextModel& model) : Generator(".txt"), m_model(&model) {}

    std::string completeSettings(JobFile& settings, const SampleSet& samples) const override {
        const Sample& example = unseenSample(samples);
        const SampleText& text = example.text.value();
        const char* reply = m_model->teachesReasoning(text.passage) ? "reasoning" : "reply";
        settings.fill({{"preview.form", text.isConversation ? reply : "continuation"}});
        return example.caption;
    }

    Generation prepare(const GenerationRequest& request, RankPool& /*pool*/) const override {
        const JobFile& file = *request.settings;
        TextSampling settings = textSamplingOf(file, request.prompts);
        if (request.isBrief) settings.maxTokens = kBriefTokens;
        const bool replies = file.has("preview.form") ? file.at("preview.form") != "continuation" : m_model->chats();
        const auto write = [model = m_model, settings, role = replies ? Turn::Role::User : Turn::Role::Document](
                               const std::string& prompt, const RunNetwork& run, const Placement& placement,
                               const fs::path& output) {
            const std::string text = model->write(run, {role, prompt}, settings, placement);
            if (!output.empty()) writeFileAtomically(output, text);
        };
        Generation generation = generateSequences(*m_model, request, loadOf(settings), write);
        generation.describe = [](const fs::path& output) {
            return GeneratedFile{.path = output, .text = readFile(output)};
        };
        return generation;
    }

    [[nodiscard]] GenerationOutline outline(const JobFile& settings,
                                            const std::vector<std::string>& prompts) const override {
        return outlineSequences(*m_model, prompts.size(), loadOf(textSamplingOf(settings, prompts)));
    }

private:
    [[nodiscard]] LoadOfPreview loadOf(const TextSampling& settings) const {
        return std::bind_front(&TextModel::previewLoad, m_model, settings);
    }

    const TextModel* m_model;
};

}  // namespace

std::unique_ptr<Generator> makeTextGenerator(const TextModel& model) {
    return std::make_unique<TextGenerator>(model);
}

}  // namespace danlu
