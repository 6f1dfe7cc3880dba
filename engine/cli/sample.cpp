#include "cli/commands.h"
#include "runner/sampling.h"

namespace danlu::cli {
namespace {

Json settingsFor(const JobFile& job, const Json& model) {
    Json values = job.values();
    // Another model, such as the job's own export, brings its own transformer.
    if (values.value("model.path", Json()) != model) {
        for (const char* key : {"model.components.transformer", "model.components.transformer_2"}) values.erase(key);
    }
    return values;
}

}  // namespace

int sample(Console& console, const SampleArguments& arguments) {
    JobFile settings;
    settings.set("model.path", arguments.model);
    if (!arguments.job.empty()) settings.fill(settingsFor(JobFile::read(arguments.job), settings.at("model.path")));
    settings.set("preview.prompts", arguments.prompt);
    if (arguments.hasNegative) settings.set("preview.negative", arguments.negative);
    if (!arguments.image.empty()) settings.set("preview.image", arguments.image);
    if (!arguments.reference.empty() || !arguments.speaker.empty()) {
        // Either takes the place of the job's reference.
        for (const char* key : {"preview.reference", "preview.reference_text"}) settings.erase(key);
    }
    if (!arguments.reference.empty()) settings.set("preview.reference", arguments.reference);
    if (!arguments.referenceText.empty()) settings.set("preview.reference_text", arguments.referenceText);
    if (!arguments.speaker.empty()) settings.set("preview.speaker", arguments.speaker);
    for (const std::string& assignment : arguments.assignments) settings.assign(assignment);

    const fs::path jobFolder = arguments.job.empty() ? fs::path() : fs::absolute(arguments.job).parent_path();
    Json report = sampleToFile(
        {settings, arguments.output, arguments.lora, arguments.noise, arguments.strength, jobFolder},
        [&](std::int64_t done, std::int64_t total) { console.progress(console.text({"phase.sample"}), done, total); });
    report["path"] = fs::absolute(arguments.output).string();
    if (report.contains("text")) console.line(report["text"]);
    console.say(Message{report.contains("frames") ? "cli.sampled" : "cli.written", report});
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
