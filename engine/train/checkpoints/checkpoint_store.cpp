#include "train/checkpoints/checkpoint_store.h"

#include <algorithm>
#include <ranges>

#include "job/course/stars.h"

namespace danlu {
namespace {

/// Empty if its record is absent or damaged.
std::optional<Checkpoint> openCheckpoint(const fs::path& folder) {
    try {
        return Checkpoint(folder);
    } catch (const InputError& error) {
        if (error.message().code != "json_damaged" && fs::exists(CheckpointFolder(folder).record())) throw;
        return std::nullopt;
    }
}

/// Only a state that is as it was saved goes, and only if it is not the last copy of a LoRA. False if it stays.
bool deleteState(const fs::path& folder) try {
    std::error_code ignored;
    // A link leads to another job's checkpoint.
    if (fs::is_symlink(folder, ignored) || !nameIsTaken(CheckpointFolder(folder).state())) return false;
    const Checkpoint checkpoint(folder);
    const bool isLora = !checkpoint.loraFiles().empty();
    if ((isLora && !checkpoint.hasIntactLora()) || !checkpoint.isIntact()) return false;
    if (!fs::remove(CheckpointFolder(folder).state(), ignored)) return false;
    if (isLora) return true;
    fs::remove(CheckpointFolder(folder).record(), ignored);
    // This fails, as it should, while the user keeps anything in it.
    fs::remove(folder, ignored);
    return true;
} catch (const InputError&) {
    return false;
}

}  // namespace

std::vector<int> CheckpointStore::steps() const {
    std::vector<int> found;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(m_job.checkpoints(), ignored)) {
        const std::optional<int> step = JobFolder::stepOfCheckpoint(entry.path());
        const CheckpointFolder folder(entry.path());
        if (step && (nameIsTaken(folder.record()) || nameIsTaken(folder.state()))) found.push_back(*step);
    }
    std::ranges::sort(found, std::greater());
    return found;
}

std::optional<Checkpoint> CheckpointStore::latest(const std::function<void(const Message&)>& warn) const {
    std::optional<Checkpoint> found;
    // By step, and whether it is a LoRA that is in order.
    std::map<int, bool> newer;
    for (const int step : steps()) {
        found = openCheckpoint(folderOf(step));
        if (found && found->isIntact()) break;
        newer[step] = found && !found->hasState() && found->hasIntactLora();
        found.reset();
    }
    for (const auto& [step, isLora] : newer | std::views::reverse) {
        if (isLora && !found) throw InputError("resume_state_gone", {{"path", folderOf(step).string()}});
    }
    // The run will reach these steps again.
    for (const auto& [step, isLora] : newer | std::views::reverse) {
        const fs::path aside =
            unusedName(m_job.checkpoints() / ((isLora ? "earlier-" : "damaged-") + folderOf(step).filename().string()));
        renameDurably(folderOf(step), aside);
        warn(Message{isLora ? "checkpoint_overtaken" : "checkpoint_damaged",
                     {{"step", step}, {"path", aside.string()}}});
    }
    return found;
}

std::vector<int> CheckpointStore::byValidationLoss() const {
    const auto notesAt = [&](int step) {
        try {
            return Checkpoint(folderOf(step)).notes();
        } catch (const InputError&) {
            return Json::object();
        }
    };
    std::multimap<double, int> ranked;
    Json newestSet;
    for (const int step : steps()) {
        const Json notes = notesAt(step);
        if (!notes.contains("validation_loss")) continue;
        const Json set = notes.value("validation_set", newestSet);
        if (newestSet.is_null()) newestSet = set;
        if (set == newestSet) ranked.emplace(notes.at("validation_loss"), step);
    }
    std::vector<int> best;
    best.reserve(ranked.size());
    for (const auto& entry : ranked) best.push_back(entry.second);
    return best;
}

std::vector<int> CheckpointStore::prunable(int count, int best) const {
    const std::vector<int> all = steps();
    if (std::ssize(all) <= count) return {};
    std::vector<int> older(all.rbegin(), all.rend() - count);
    std::vector<int> kept = byValidationLoss();
    if (std::ssize(kept) > best) kept.resize(best);
    std::erase_if(older,
                  [&](int step) { return std::ranges::count(kept, step) > 0 || isStarred(m_job.checkpoint(step)); });
    return older;
}

void CheckpointStore::prune(int count, int best) const {
    for (const int step : prunable(count, best)) deleteState(folderOf(step));
}

std::vector<int> CheckpointStore::pruneUntil(const std::function<bool()>& isEnough, int best) const {
    std::vector<int> pruned;
    if (isEnough()) return pruned;
    for (const int step : prunable(1, best)) {
        if (deleteState(folderOf(step))) pruned.push_back(step);
        if (isEnough()) break;
    }
    return pruned;
}

}  // namespace danlu
