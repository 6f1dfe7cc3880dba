#include "importers/import.h"

#include <algorithm>

#include "base/error.h"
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
    return conversion.finish();
}

ImportedSetup importJson(const ImportRequest& request, const std::string& text) {
    const Json config = parseSetupJson(text, request.file);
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
    if (const std::string lines = "\n" + text; lines.find("\nmodels:") != std::string::npos) {
        if (const Json config = parseSetupYaml(text, request.file); isFastVideoConfig(config)) {
            Conversion conversion(request, "FastVideo");
            offerFastVideoConfig(conversion, config);
            convertFastVideo(conversion, {});
            return conversion.finish();
        }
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
