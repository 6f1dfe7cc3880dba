#include "runner/training/provenance.h"

#include <set>

#include "job/job_folder.h"
#include "job/safekeeping.h"
#include "protocol/event_log.h"
#include "weights/checksum.h"

namespace danlu {
namespace {

Json learningSettings(const JobFile& file) {
    static const std::set<std::string> kBeside{"data.encoding",      "data.path",        "data.sources",
                                               "train.epochs",       "train.steps",      "train.keep_checkpoints",
                                               "train.initial_lora", "train.save_every", "train.hours",
                                               "train.finish_by",    "train.quality",    "data.mask_folder"};
    Json settings = Json::object();
    for (const auto& [key, value] : file.values().items()) {
        if ((key == "seed" || key.starts_with("train.") || key.starts_with("data.")) && !kBeside.contains(key))
            settings[key] = value;
    }
    return settings;
}

std::string shortChecksum(const std::string& text) {
    return checksumOf(text).substr(0, 12);
}

/// One mark survives a move and a new caption; the other survives converting the file or editing a reply.
std::array<std::string, 2> marksOf(const Sample& sample, const SampleSource& source) {
    return {shortChecksum(source.contentMark(sample)), shortChecksum(sample.path.string() + "\n" + sample.caption)};
}

/// Of items from all over the dataset.
std::set<std::string> marksOf(const SampleSet& samples, const SampleSource& source) {
    constexpr std::size_t kMostItems = 256;
    std::set<std::string> marks;
    for (std::size_t index = 0; index < samples.training.size(); index += samples.training.size() / kMostItems + 1) {
        for (const std::string& mark : marksOf(samples.training[index], source)) marks.insert(mark);
    }
    return marks;
}

bool hasAnyOf(const std::set<std::string>& marks, const std::vector<Sample>& samples, const SampleSource& source) {
    return std::ranges::any_of(samples, [&](const Sample& sample) {
        return std::ranges::any_of(marksOf(sample, source),
                                   [&](const std::string& mark) { return marks.contains(mark); });
    });
}

/// It is known by its path and by its contents.
std::vector<std::string> initialLoraMarks(const JobFile& file) {
    const std::string path = file.values().value("train.initial_lora", "");
    if (path.empty()) return {};
    std::string contents = contentsChecksum(path);
    for (const fs::path& name : visibleFilesIn(path)) {
        if (name.extension() == ".safetensors" && path / name != CheckpointFolder(path).state())
            contents += contentsChecksum(path / name);
    }
    return contents.empty() ? std::vector{shortChecksum(path)} : std::vector{shortChecksum(path), contents};
}

/// Not so in a new folder that a checkpoint was copied into, which is how a job is branched.
bool hasTrained(const JobFolder& folder) {
    return lastEventIn<CheckpointSaved>(folder.events()).has_value();
}

}  // namespace

Provenance::Provenance(const JobSetup& setup, const SampleSet& samples)
    : m_record{{"settings", learningSettings(setup.file)},
               {"items", marksOf(samples, *setup.task.source)},
               {"initial_lora", initialLoraMarks(setup.file)}} {}

Provenance::Provenance(const Checkpoint& checkpoint, const JobSetup& setup)
    : m_record(checkpoint.notes().value("provenance", Json::object())) {
    const JobFolder folder(setup.job.output);
    if (!m_record.empty() || !hasTrained(folder)) return;
    try {
        const JobFile stored = JobFile::read(folder.jobFile());
        m_record = {{"settings", learningSettings(stored)}, {"initial_lora", initialLoraMarks(stored)}};
        if (stored.at("data.path") == setup.file.at("data.path")) return;
        JobFile withItsData = setup.file;
        withItsData.set("data.path", stored.at("data.path"));
        withItsData.set("data.sources", stored.values().value("data.sources", Json::array()));
        m_record["items"] = marksOf(collectSamples(Job::from(withItsData), *setup.model), *setup.task.source);
    } catch (const InputError&) {
        return;  // A dataset that is gone has most likely been moved.
    }
}

void Provenance::continueFrom(const Provenance& earlier, const JobSetup& setup, const SampleSet& samples) {
    const JobFolder folder(setup.job.output);
    const SampleSource& source = *setup.task.source;
    const auto items = earlier.m_record.value("items", std::set<std::string>());
    if (!items.empty() && !hasAnyOf(items, samples.training, source) && !hasAnyOf(items, samples.validation, source) &&
        hasTrained(folder))
        throw InputError("resume_other_dataset", {{"path", folder.root().string()}});

    if (!earlier.m_record.contains("initial_lora")) return;
    const Json& was = earlier.m_record["initial_lora"];
    Json& now = m_record["initial_lora"];
    const std::string path = setup.file.values().value("train.initial_lora", "");
    const bool isKnown = std::find_first_of(now.begin(), now.end(), was.begin(), was.end()) != now.end();
    if (!now.empty() && !isKnown && (was.empty() || nameIsTaken(path)))
        throw InputError("resume_other_initial_lora", {{"path", folder.root().string()}, {"lora", path}});
    now = was;
}

std::vector<std::string> Provenance::changesSince(const Provenance& earlier) const {
    const Json before = earlier.m_record.value("settings", Json::object());
    std::vector<std::string> keys;
    for (const auto& [key, value] : m_record.at("settings").items()) {
        if (before.contains(key) && before[key] != value) keys.push_back(key);
    }
    return keys;
}

}  // namespace danlu
