#include "train/checkpoint_store.h"

#include <algorithm>
#include <charconv>

namespace danlu {
namespace {

/// By way of a rename, so that a kill never leaves half a folder under its real name.
void discard(const fs::path& folder) {
    const fs::path doomed = folder.parent_path() / ".discarded";
    std::error_code ignored;
    fs::remove_all(doomed, ignored);
    fs::rename(folder, doomed, ignored);
    fs::remove_all(doomed, ignored);
}

}  // namespace

PartialFolder::PartialFolder(fs::path target)
    : m_target(std::move(target)), m_path(m_target.parent_path() / ".partial") {
    std::error_code error;
    fs::remove_all(m_path, error);
    fs::create_directories(m_path, error);
    if (error) throw Error("write_failed", {{"path", m_target.string()}, {"reason", systemReason(error.value())}});
}

PartialFolder::~PartialFolder() {
    std::error_code ignored;
    if (!m_path.empty()) fs::remove_all(m_path, ignored);
}

void PartialFolder::commit() {
    discard(m_target);
    renameDurably(std::exchange(m_path, {}), m_target);
}

void replaceFolder(const fs::path& target, const std::function<void(const fs::path&)>& fill) {
    PartialFolder partial(target);
    fill(partial.path());
    partial.commit();
}

std::vector<int> CheckpointStore::steps() const {
    constexpr std::string_view kPrefix = "step-";
    std::vector<int> found;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(m_folder, ignored)) {
        const std::string name = entry.path().filename().string();
        int step = 0;
        if (name.starts_with(kPrefix)) std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), step);
        if (entry.path() == folderOf(step)) found.push_back(step);
    }
    std::ranges::sort(found, std::greater());
    return found;
}

std::optional<Checkpoint> CheckpointStore::latest(const std::function<void(const Message&)>& warn) const {
    for (const int step : steps()) {
        try {
            if (Checkpoint checkpoint(folderOf(step)); checkpoint.isIntact()) return checkpoint;
        } catch (const InputError& error) {
            if (error.message().code != "json_damaged" && fs::exists(folderOf(step) / kRecordFile)) throw;
        }
        const fs::path aside = m_folder / ("damaged-step-" + std::to_string(step));
        discard(aside);
        renameDurably(folderOf(step), aside);
        warn(Message{"checkpoint_damaged", {{"step", step}, {"path", aside.string()}}});
    }
    return std::nullopt;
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

void CheckpointStore::prune(int count, int best) const {
    const std::vector<int> all = steps();
    if (std::ssize(all) <= count) return;
    std::vector<int> kept = byValidationLoss();
    if (std::ssize(kept) > best) kept.resize(best);
    for (const int step : std::span(all).subspan(count)) {
        if (std::ranges::count(kept, step) == 0) discard(folderOf(step));
    }
}

}  // namespace danlu
