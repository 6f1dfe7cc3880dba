#include "base/error.h"
#include "cli/commands.h"
#include "cli/model_report.h"
#include "dataset/usage.h"
#include "models/catalogue.h"

namespace danlu::cli {
namespace {

/// Which of two experts a component serves as; empty for any other.
std::string roleOf(const std::string& key, const ModelFiles& files) {
    if (key == kTransformer2 || (key == kTransformer && files.variant.ends_with("-low-noise"))) return "low_noise";
    return key == kTransformer && (files.has(kTransformer2) || files.variant.ends_with("-high-noise")) ? "high_noise"
                                                                                                       : "";
}

/// The figures are those of what was asked about, without the components that were found elsewhere.
Json reportOf(const Assembly& found, const ModelSource& source) {
    const ModelFiles& files = found.files;
    std::int64_t parameters = 0;
    WeightDifference difference;
    bool complete = found.complete;
    bool miniature = false;
    Json components = Json::object();
    for (const auto& [key, part] : files.parts) {
        components[key] = partReport(part);
        if (const std::string role = roleOf(key, files); !role.empty()) {
            Message what = components[key].at("what");
            what.arguments["kind"] = Message{"part." + role};
            components[key].update({{"role", role}, {"what", what}});
        }
        const bool isInside = !part.path.lexically_relative(files.root).string().starts_with("..");
        if (!isInside && key != kTransformer && !source.components.contains(key)) continue;
        parameters += part.parameters;
        std::ranges::copy(part.difference.missing, std::back_inserter(difference.missing));
        std::ranges::copy(part.difference.unexpected, std::back_inserter(difference.unexpected));
        complete = complete && part.complete;
        miniature = miniature || part.miniature;
    }
    for (const auto& [key, path] : files.tokenizers) components[key] = {{"path", path.string()}};
    return {{"family", files.family},
            {"variant", files.variant},
            {"parameters", parameters},
            {"missing", difference.missing},
            {"unexpected", difference.unexpected},
            {"complete", complete},
            {"pipeline", !found.variants.empty() && found.needs.empty()},
            {"miniature", miniature},
            {"components", components},
            {"variants", found.variants},
            {"needs", found.needs}};
}

/// A file that lacks a block lacks dozens of tensors; --json has them all.
void printNames(Console& console, const std::string& key, Json names) {
    constexpr std::size_t kMostShown = 12;
    if (names.empty()) return;
    if (const std::size_t count = names.size(); count > kMostShown) {
        names.erase(names.begin() + kMostShown, names.end());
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
    Assembly found = inspectModel(source);
    Json report = reportOf(found, source);
    try {
        if (!found.problem) {
            const std::unique_ptr<Model> model = found.family->open(found.files);
            report["defaults"] = model->defaults(false);
            report["geometry"] = ModelInput{model->medium(), model->geometry()};
        }
    } catch (const InputError& error) {
        found.problem = error.message();
    }
    if (found.problem) report["problem"] = *found.problem;

    console.say(Message{found.files.variant.empty() ? "cli.inspect_parts" : "cli.inspect", report});
    for (const Json& component : report.at("components")) {
        if (component.contains("what")) printPart(console, component);
    }
    if (report.at("miniature") == true) console.say(Message{"cli.inspect_miniature"});
    printNames(console, "missing", report.at("missing"));
    printNames(console, "unexpected", report.at("unexpected"));
    if (found.problem) console.say(*found.problem);
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
