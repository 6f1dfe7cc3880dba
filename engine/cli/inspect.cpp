#include "base/error.h"
#include "cli/commands.h"
#include "cli/model_report.h"
#include "dataset/usage.h"
#include "models/catalogue.h"

namespace danlu::cli {
namespace {

/// The figures are those of what was asked about, without the components that were found elsewhere.
ModelReport reportOf(const Assembly& found, const ModelSource& source) {
    const ModelFiles& files = found.files;
    ModelReport report{.family = files.family,
                       .variant = files.variant,
                       .complete = found.complete,
                       .pipeline = !found.variants.empty() && found.needs.empty(),
                       .tokenizers = files.tokenizers,
                       .variants = found.variants,
                       .needs = found.needs,
                       .problem = found.problem};
    if (found.family != nullptr) report.trainableParts = found.family->trainableParts;
    for (const auto& [key, part] : files.parts) {
        ComponentReport& component = report.components[key] = partReport(part);
        const std::optional<ExpertRules>& experts = found.family->experts;
        if (const std::string role = experts ? experts->servedBy(files, key) : ""; !role.empty()) {
            component.role = role;
            component.what.arguments["kind"] = Message{"part." + role};
        }
        const bool isInside = !part.path.lexically_relative(files.root).string().starts_with("..");
        if (!isInside && key != kTransformer && !source.components.contains(key)) continue;
        report.parameters += part.parameters;
        std::ranges::copy(part.difference.missing, std::back_inserter(report.missing));
        std::ranges::copy(part.difference.unexpected, std::back_inserter(report.unexpected));
        report.complete = report.complete && part.complete;
        report.miniature = report.miniature || part.miniature;
    }
    return report;
}

/// A file that lacks a block lacks dozens of tensors; --json has them all.
void printNames(Console& console, const std::string& key, std::vector<std::string> names) {
    constexpr std::size_t kMostShown = 12;
    if (names.empty()) return;
    if (const std::size_t count = names.size(); count > kMostShown) {
        names.resize(kMostShown);
        names.push_back("… (" + std::to_string(count) + ")");
    }
    console.say({"cli.inspect_" + key, {{key, names}}});
}

}  // namespace

int inspect(Console& console, const std::string& path, const std::vector<std::string>& assignments) {
    JobFile file;
    file.set("model.path", path);
    for (const std::string& assignment : assignments) file.assign(assignment);
    const ModelSource source = ModelSource::from(file);
    const Assembly found = inspectModel(source);
    ModelReport report = reportOf(found, source);
    try {
        if (!found.problem) {
            const std::unique_ptr<Model> model = found.family->open(found.files);
            report.defaults = model->defaults(false);
            report.geometry = ModelInput{model->medium(), model->geometry()};
        }
    } catch (const InputError& error) {
        report.problem = error.message();
    }

    console.say(Message{report.variant.empty() ? "cli.inspect_parts" : "cli.inspect", report});
    for (const auto& [key, component] : report.components) printPart(console, component);
    if (report.miniature) console.say(Message{"cli.inspect_miniature"});
    printNames(console, "missing", report.missing);
    printNames(console, "unexpected", report.unexpected);
    if (report.problem) console.say(*report.problem);
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
