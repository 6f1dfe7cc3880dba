#include "job/course/first_part.h"

#include "base/error.h"
#include "job/safekeeping.h"
#include "job/settings.h"

namespace danlu {
namespace {

constexpr int kFirstPartVersion = 1;
constexpr const char* kFirstPartRecord = "part.json";

}  // namespace

bool trainsBothParts(const JobFile& file) {
    return file.values().value("train.part", "") == kBothParts;
}

fs::path FirstPart::folderIn(const JobFolder& job) {
    return job.root() / "first-part";
}

std::optional<FirstPart> FirstPart::of(const JobFolder& job) {
    const fs::path file = folderIn(job) / kFirstPartRecord;
    if (!nameIsTaken(file)) return std::nullopt;
    const Json record = readJsonFile(file);
    try {
        if (record.at("version") > kFirstPartVersion)
            throw InputError("format_too_new", {{"path", file.string()}, {"version", record.at("version")}});
        return FirstPart{record.at("step"), record.at("name"), record.at("next"), record.at("identity"),
                         record.at("seconds")};
    } catch (const Json::exception&) {
        throw InputError("first_part_damaged", {{"path", file.string()}});
    }
}

void FirstPart::writeInto(const fs::path& folder) const {
    writeFileAtomically(folder / kFirstPartRecord, toLine({{"version", kFirstPartVersion},
                                                           {"step", step},
                                                           {"name", name},
                                                           {"next", next},
                                                           {"identity", identity},
                                                           {"seconds", seconds}}));
}

void chooseNetworkOfStep(JobFile& file, const JobFolder& job, int step) {
    const std::optional<FirstPart> first = trainsBothParts(file) ? FirstPart::of(job) : std::nullopt;
    if (!first) return;
    file.set("train.part", step > first->step ? first->next : first->name);
    if (step <= first->step) return;
    file.set("model.path", FirstPart::folderIn(job).string());
    // That folder holds all of the model.
    for (const Setting& setting : settingsWith(file.values())) {
        if (setting.namesComponent()) file.erase(setting.key);
    }
}

}  // namespace danlu
