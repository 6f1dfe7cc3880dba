#include "base/error.h"
#include "base/installation.h"
#include "cli/commands.h"
#include "job/course/first_part.h"
#include "job/job_folder.h"
#include "job/safekeeping.h"
#include "job/settings.h"
#include "models/catalogue.h"
#include "protocol/events.h"
#include "protocol/results.h"
#include "runner/sampling.h"
#include "runner/training/aside/preview_order.h"
#include "weights/checksum.h"

namespace danlu::cli {
namespace {

Json settingsFor(const JobFile& job, const Json& model) {
    Json values = job.values();
    if (values.value("model.path", Json()) == model) return values;
    // Another model, such as the job's own export, brings its own backbones, and the part that was trained.
    const std::string components(kComponentPrefix);
    values.erase(components + kTransformer);
    values.erase(components + values.value("train.part", ""));
    for (const Family& family : allFamilies()) {
        if (family.experts) values.erase(components + family.experts->secondKey);
    }
    return values;
}

/// Of a voice's LoRA in checkpoints/step-N; otherwise empty.
fs::path jobFolderAbove(const fs::path& lora) {
    constexpr int kLevels = 3;
    fs::path above = lora.empty() ? lora : fs::absolute(lora);
    for (int level = 0; level < kLevels && !above.empty(); ++level) {
        above = (above.has_filename() ? above : above.parent_path()).parent_path();
        if (fs::exists(JobFolder(above).voices()) && fs::exists(JobFolder(above).jobFile())) return above;
    }
    return {};
}

/// A checkpoint of a job that trains both networks belongs to one of them, and the second's lies on the first's result.
void chooseNetworkOfLora(JobFile& settings, const JobFolder& job, const fs::path& lora) {
    for (fs::path above = lora.empty() ? lora : fs::absolute(lora); above.has_relative_path();
         above = above.parent_path()) {
        if (const std::optional<int> step = JobFolder::stepOfCheckpoint(above))
            return chooseNetworkOfStep(settings, job, *step);
    }
}

/// Holds the checksum of the sample that was last written to that path.
fs::path recordOfSample(const fs::path& output) {
    return cacheFolder() / "samples" / ("1-" + checksumOf(fs::absolute(output).lexically_normal().string()));
}

/// A sample replaces only an empty file, or an earlier sample that has not joined the dataset.
void requireReplaceable(const fs::path& output, const JobFile& settings) {
    std::error_code absent;
    if (!nameIsTaken(output) || (fs::is_regular_file(output, absent) && fs::is_empty(output, absent))) return;
    const fs::path record = recordOfSample(output);
    const bool isSample = nameIsTaken(record) && readFile(record) == contentsChecksum(output);
    if (!isSample || std::ranges::any_of(datasetsOf(settings), std::bind_front(liesInside, output)))
        throw InputError("sample_output_taken", {{"path", output.string()}});
}

void recordSample(const fs::path& output) try {
    makePrivateFolder(cacheFolder());
    makeFolder(recordOfSample(output).parent_path());
    writeFileAtomically(recordOfSample(output), contentsChecksum(output));
} catch (const Error&) {
    return;  // The sample is there. Without its record, it is only never replaced.
}

}  // namespace

int makePreviews(const std::string& folder) {
    PreviewOrder(folder).carryOut();
    return kDone;
}

int sample(Console& console, const SampleArguments& arguments) {
    JobFile settings;
    settings.set("model.path", arguments.model);
    fs::path jobFolder = jobFolderAbove(arguments.lora);
    if (!arguments.job.empty()) {
        JobFile job = JobFile::read(arguments.job);
        // The job's base may lie in the export of another, which has trained on since.
        const bool isOwnBase = job.values().value("model.path", Json()) == settings.at("model.path");
        pinBaseModel(job);
        if (isOwnBase) settings.set("model.path", job.at("model.path"));
        settings.fill(settingsFor(job, settings.at("model.path")));
        jobFolder = settings.values().value("output", "");
    } else if (!jobFolder.empty()) {
        // A voice's LoRA belongs to one of its networks.
        const JobFile job = JobFile::read(JobFolder(jobFolder).jobFile());
        if (job.has("train.part")) settings.set("train.part", job.at("train.part"));
    }
    if (!jobFolder.empty()) chooseNetworkOfLora(settings, JobFolder(jobFolder), arguments.lora);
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

    requireReplaceable(arguments.output, settings);
    const auto warn = [&](const Message& warning) { console.say(Message{"cli.warning", {{"warning", warning}}}); };
    const GeneratedFile report =
        sampleToFile({settings, arguments.output, arguments.lora, arguments.noise, arguments.strength, jobFolder, warn},
                     [&](std::int64_t done, std::int64_t total) {
                         console.progress(console.text({"phase.sample"}), done, total);
                         if (arguments.events)
                             console.object(TimedEvent{PhaseProgress{"sample", done, total}, eventTime()});
                     });
    recordSample(arguments.output);
    if (report.text) console.line(*report.text);
    console.say(Message{report.picture && report.picture->frames > 1 ? "cli.sampled" : "cli.written", report});
    console.object(report);
    return kDone;
}

}  // namespace danlu::cli
