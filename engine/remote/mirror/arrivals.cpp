#include "remote/mirror/arrivals.h"

#include <algorithm>

#include "job/safekeeping.h"
#include "protocol/results.h"
#include "remote/mirror/vetting.h"

namespace danlu::remote {
namespace {

/// The files that a checkpoint's record lists are later read, copied and deleted by those names.
void requireHarmlessRecord(const fs::path& file, const fs::path& name) {
    const Json record = readRecord(file);
    const Json files = record.is_object() ? record.value("files", Json()) : Json();
    if (!files.is_object()) throw Refused(refusalOf(name));
    for (const auto& [listed, checksum] : files.items()) {
        if (!isPlainName(listed) || fs::path(listed).has_parent_path() || !checksum.is_string())
            throw Refused(refusalOf(listed));
    }
}

}  // namespace

void placeRecorded(const JobFolder& folder, const Parcel& parcel) {
    PartialFolder partial(folder.root());
    parcel.moveInto(partial.path(), "");
    const Ledger before(folder);
    for (const ManifestEntry& file : parcel.files()) {
        const fs::path target = folder.root() / file.name;
        if (before.holds(target) || haveSameContents(target, partial.path() / file.name)) ::unlink(target.c_str());
    }
    partial.commit();
    Ledger ledger(folder);
    for (const ManifestEntry& file : parcel.files()) ledger.add(folder.root() / file.name);
    ledger.save();
}

void placeHiddenRecord(const JobFolder& folder, const Parcel& parcel) {
    const ManifestEntry& file = parcel.files().front();
    if (!readRecord(parcel.partOf(file)).is_object()) throw Refused(refusalOf(file.name));
    renameDurably(parcel.partOf(file), folder.root() / file.name);
}

void placeCheckpoint(const JobFolder& folder, int step, const Parcel& parcel) {
    const CheckpointFolder checkpoint = folder.checkpoint(step);
    const CheckpointFolder there = JobFolder("").checkpoint(step);
    const auto record = std::ranges::find(parcel.files(), there.record(), &ManifestEntry::name);
    if (record != parcel.files().end()) {
        requireHarmlessRecord(parcel.partOf(*record), record->name);
        // A run that fell back has reached this step again.
        if (nameIsTaken(checkpoint.record())) {
            renameDurably(checkpoint.root(),
                          unusedName(folder.checkpoints() / ("earlier-" + checkpoint.root().filename().string())));
        }
    }
    PartialFolder partial(checkpoint.root());
    parcel.moveInto(partial.path(), there.root());
    partial.commit();
}

RunFinished placeResult(const JobFolder& folder, RunFinished event, const Parcel& parcel) {
    const Publication published = publishResult(folder, event.step, event.fromSteps, [&](const fs::path& target) {
        parcel.moveInto(target, event.result.value());
    });
    event.result = published.result.folder.lexically_relative(folder.root());
    return event;
}

void pruneState(const CheckpointFolder& checkpoint) {
    const bool isLora = checkpoint.checksums().size() > 1;
    std::error_code ignored;
    if ((isLora && checkpoint.adapters().empty()) || !fs::remove(checkpoint.state(), ignored) || isLora) return;
    fs::remove(checkpoint.record(), ignored);
    // This fails, as it should, while the user keeps anything in it.
    fs::remove(checkpoint.root(), ignored);
}

}  // namespace danlu::remote
