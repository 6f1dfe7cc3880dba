#include "importers/import.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text_files.h"
#include "importers/documents.h"
#include "importers/formats.h"
#include "importers/python_literals.h"

namespace danlu {
namespace {

using namespace setup;

std::optional<ImportedSetup> importScript(const ImportRequest& request, const std::string& text) {
    const std::vector<ShellCommand> commands = readShellCommands(text);
    const auto trains = [](const ShellCommand& command) { return !trainerOf(command).empty(); };
    const auto first = std::ranges::find_if(commands, trains);
    if (first == commands.end()) return std::nullopt;

    const std::string trainer = trainerOf(*first);
    Conversion conversion(request, trainer);
    Invocation invocation = invocationOf(*first);
    for (auto command = commands.begin(); command != commands.end(); ++command) {
        const std::vector<ShellWord>& words = command->words;
        if (command < first && words.size() == 2 && words[0].text == "cd" && !words[1].computed) {
            conversion.startIn(words[1].text);
        } else if (command < first && onlyEncodes(invocationOf(*command))) {
            invocation.encodings.push_back(invocationOf(*command).options);
        } else if (command > first && trains(*command)) {
            conversion.note(Message{"import.further_command", {{"line", command->line}}});
        }
    }
    for (const std::string& variable : first->loopVariables) conversion.note({"import.loop", {{"name", variable}}});
    offerCommand(conversion, *first);
    if (trainer == "DiffSynth") convertDiffSynth(conversion, invocation);
    if (trainer == "FastVideo") convertFastVideo(conversion, invocation);
    if (trainer == "Open-Sora") convertOpenSoraCommand(conversion, invocation);
    if (trainer == "CosyVoice") convertCosyVoice(conversion);
    if (trainer == "musubi-tuner") convertMusubi(conversion, invocation);
    if (trainer == "diffusion-pipe") {
        const std::string config = conversion.takeText("--config").value_or("");
        convertDiffusionPipe(conversion, parseSetupToml(conversion.readRequired(config), conversion.locate(config)));
    }
    return conversion.finish();
}

/// Configs whose trainer can be told from their keys, in whichever language they were written.
std::optional<ImportedSetup> importConfig(const ImportRequest& request, const Json& config) {
    struct Trainer {
        const char* name;
        bool (*wrote)(const Json&);
        void (*convert)(Conversion&, const Json&);
    };
    constexpr std::array kTrainers{
        Trainer{"ai-toolkit", isAiToolkitConfig, convertAiToolkit},
        Trainer{"OneTrainer", isOneTrainerConfig, convertOneTrainer},
        Trainer{"diffusion-pipe", isDiffusionPipeConfig, convertDiffusionPipe},
        Trainer{"musubi-tuner", isMusubiConfig,
                [](Conversion& conversion, const Json& options) {
                    offerMusubiConfig(conversion, options);
                    convertMusubi(conversion, {});
                }},
        Trainer{"FastVideo", isFastVideoConfig, [](Conversion& conversion, const Json& tree) {
                    offerFastVideoConfig(conversion, tree);
                    convertFastVideo(conversion, {});
                }}};
    for (const Trainer& trainer : kTrainers) {
        if (!trainer.wrote(config)) continue;
        Conversion conversion(request, trainer.name);
        trainer.convert(conversion, config);
        return conversion.finish();
    }
    return std::nullopt;
}

ImportedSetup importToml(const ImportRequest& request, const std::string& text) {
    const Json config = parseSetupToml(text, request.file);
    if (std::optional<ImportedSetup> setup = importConfig(request, config)) return std::move(*setup);
    if (config.contains("datasets") || config.contains("directory"))
        throw InputError("import_dataset_config", {{"path", request.file.string()}});
    if (!config.contains(Json::json_pointer("/model/path")) && !config.contains("train"))
        throw InputError("import_unknown", {{"path", request.file.string()}});
    Conversion conversion(request, "Danlu");
    conversion.job() = JobFile::read(request.file);
    return conversion.finish();
}

ImportedSetup importJson(const ImportRequest& request, const std::string& text) {
    const Json config = parseSetupJson(text, request.file);
    if (std::optional<ImportedSetup> setup = importConfig(request, config)) return std::move(*setup);
    if (!isDeepSpeedConfig(config)) throw InputError("import_unknown", {{"path", request.file.string()}});
    Conversion conversion(request, "DeepSpeed");
    conversion.offerAll(config);
    convertDeepSpeed(conversion, true);
    conversion.job().set("train.method", "full");
    conversion.note(Message{"import.deepspeed_method"});
    return conversion.finish();
}

}  // namespace

ImportedSetup importSetup(const ImportRequest& request) {
    const std::string text = request.readText(request.file);
    const std::size_t start = text.find_first_not_of(" \t\n");
    if (start != std::string::npos && (text[start] == '{' || text[start] == '/') && request.file.extension() != ".sh") {
        return importJson(request, text);
    }
    if (extensionOf(request.file) == ".toml") return importToml(request, text);
    if (const std::string lines = "\n" + text;
        lines.find("\nmodels:") != std::string::npos || lines.find("\njob:") != std::string::npos) {
        if (std::optional<ImportedSetup> setup = importConfig(request, parseSetupYaml(text, request.file)))
            return std::move(*setup);
    }
    if (std::optional<ImportedSetup> script = importScript(request, text)) return std::move(*script);
    if (isOpenSoraConfig(readPythonAssignments(text).values)) {
        Conversion conversion(request, "Open-Sora");
        offerOpenSoraConfig(conversion, text);
        convertOpenSora(conversion);
        return conversion.finish();
    }
    throw InputError("import_unknown", {{"path", request.file.string()}});
}

}  // namespace danlu
