#include "remote/mirror/fetcher.h"

#include <algorithm>
#include <ranges>

#include "job/course/first_part.h"
#include "job/course/stars.h"
#include "job/safekeeping.h"
#include "remote/job_record.h"
#include "remote/mirror/arrivals.h"
#include "remote/mirror/vetting.h"

namespace danlu::remote {
namespace {

/// A file may be replaced there while it is fetched, so one refusal does not end the matter.
constexpr int kMostRefusals = 3;
constexpr std::int64_t kLargestRecord = 16 << 20;
constexpr std::int64_t kLargestPreview = 1 << 30;

template <class Key>
bool hasStamp(const std::map<Key, std::int64_t>& stamps, const Key& key, std::int64_t stamp) {
    const auto found = stamps.find(key);
    return found != stamps.end() && found->second == stamp;
}

/// What was listed for the name of one file.
Manifest requireOneFile(Manifest files, const fs::path& name, std::int64_t mostBytes) {
    if (!files.empty() && (files.front().name != name || files.front().bytes > mostBytes))
        throw Refused(refusalOf(name));
    return files;
}

bool isFirstPart(const std::string& name) {
    return name == FirstPart::folderIn(JobFolder(""));
}

}  // namespace

std::optional<std::string> Fetcher::changedSideFile(const Look& look, bool bulky) const {
    for (const std::string& name : sideFileNames()) {
        const auto there = look.sideFiles.find(name);
        if (there != look.sideFiles.end() && isFirstPart(name) == bulky &&
            !hasStamp(m_journal->state().sideFiles, name, there->second))
            return name;
    }
    return std::nullopt;
}

std::optional<SavedCheckpoint> Fetcher::newCheckpoint(const Look& look) const {
    for (const SavedCheckpoint& saved : look.checkpoints) {
        if (!hasStamp(m_journal->state().loras, saved.step, saved.stamp)) return saved;
    }
    return std::nullopt;
}

bool Fetcher::owesUrgent(const Look& look) const {
    return !m_journal->state().previews.empty() || changedSideFile(look, false) || newCheckpoint(look);
}

/// The newest comes first.
std::vector<SavedCheckpoint> Fetcher::wantedStates(const Look& look) const {
    const MirrorState& state = m_journal->state();
    // A job that is moved may still export its best checkpoints, and any of those that were kept there may be one.
    const bool mayMove = look.engine == Look::Engine::Absent && !state.ending.contains("from_steps");
    const bool wantsAll = mayMove && state.settingsThere.value("export.from", Json("last")) != "last";
    std::vector<SavedCheckpoint> wanted;
    for (const SavedCheckpoint& saved : look.checkpoints | std::views::reverse) {
        if (saved.hasState && (wanted.empty() || wantsAll || isStarred(m_folder.checkpoint(saved.step))))
            wanted.push_back(saved);
    }
    return wanted;
}

Fetcher::Errand Fetcher::sideFileErrand(const std::string& name, std::int64_t stamp) {
    const auto choose = [this, name] {
        Manifest files = m_far.list(name);
        if (!isFirstPart(name)) {
            files =
                requireOneFile(files, name, name == m_folder.voices().filename() ? kLargestPreview : kLargestRecord);
        } else if (std::ranges::count(files, fs::path(name), &ManifestEntry::name) > 0) {
            throw Refused(refusalOf(name));
        }
        // A job that was moved there has brought these along.
        std::erase_if(files, [&](const ManifestEntry& file) {
            return name != m_folder.jobFile().filename() && sizeOf(m_folder.root() / file.name) == file.bytes &&
                   contentsChecksum(m_folder.root() / file.name) == file.checksum;
        });
        return files;
    };
    const auto place = [this, name](const Parcel& parcel) {
        if (name.starts_with('.')) return placeHiddenRecord(m_folder, parcel);
        if (name != m_folder.jobFile().filename()) return placeRecorded(m_folder, parcel);
        Json values;
        try {
            values = JobFile::readAsWritten(parcel.partOf(parcel.files().front())).values();
        } catch (const InputError&) {
            throw Refused(refusalOf(name));
        }
        adoptSettings(m_folder, m_journal->state().settingsThere, values);
        m_journal->state().settingsThere = values;
    };
    return {choose, place, [this, name, stamp] { m_journal->state().sideFiles[name] = stamp; }};
}

Fetcher::Errand Fetcher::previewErrand() {
    const PreviewSaved event = m_journal->state().previews.front();
    const auto choose = [this, event] {
        Manifest files = requireOneFile(m_far.list(event.file.path), event.file.path, kLargestPreview);
        if (files.empty() || !event.reference) return files;
        for (const ManifestEntry& file :
             requireOneFile(m_far.list(*event.reference), *event.reference, kLargestPreview)) {
            if (contentsChecksum(m_folder.root() / file.name) != file.checksum) files.push_back(file);
        }
        return files;
    };
    const auto place = [this, event](const Parcel& parcel) {
        placeRecorded(m_folder, parcel);
        m_journal->addLate(event);
    };
    return {choose, place, [this] { m_journal->state().previews.erase(m_journal->state().previews.begin()); }};
}

Manifest Fetcher::checkpointFiles(int step, bool withState) {
    const CheckpointFolder here = m_folder.checkpoint(step);
    // A link leads to another job's checkpoint, which is not this machine's to change.
    if (std::error_code absent; fs::is_symlink(here.root(), absent)) return {};
    const CheckpointFolder there = JobFolder("").checkpoint(step);
    Manifest files = m_far.list(there.root());
    std::erase_if(files, [&](const ManifestEntry& file) {
        if (file.name == there.state()) return !withState;
        return file.name != there.record() && file.name != there.peftConfig() &&
               (file.name.parent_path() != there.root() || !CheckpointFolder::adapterNameOf(file.name));
    });
    const auto record = std::ranges::find(files, there.record(), &ManifestEntry::name);
    // A full finetune's checkpoint is nothing without its state.
    if (record == files.end() || files.size() == 1) return {};
    if (record->bytes > 4 * kLargestRecord) throw Refused(refusalOf(record->name));
    if (contentsChecksum(here.record()) != record->checksum) return files;
    std::erase_if(files, [&](const ManifestEntry& file) {
        return file.name != there.state() || sizeOf(here.state()) == file.bytes;
    });
    return files;
}

Fetcher::Errand Fetcher::checkpointErrand(const SavedCheckpoint& saved, bool withState) {
    const int step = saved.step;
    const auto place = [this, step, withState](const Parcel& parcel) {
        placeCheckpoint(m_folder, step, parcel);
        if (withState) m_journal->state().ownStates.insert(step);
        if (parcel.files().size() > 1) m_journal->addLate(CheckpointSaved{step, JobFolder("").checkpoint(step).root()});
    };
    const auto tick = [this, saved, withState] {
        MirrorState& state = m_journal->state();
        (withState ? state.states : state.loras)[saved.step] = saved.stamp;
        if (withState) state.fetchedStep = 0;
    };
    return {[this, step, withState] { return checkpointFiles(step, withState); }, place, tick};
}

std::optional<Fetcher::Errand> Fetcher::nextUrgent(const Look& look, bool isBehind) {
    if (const std::optional<std::string> name = changedSideFile(look, false))
        return sideFileErrand(*name, look.sideFiles.at(*name));
    if (const std::optional<SavedCheckpoint> saved = newCheckpoint(look); saved && !isBehind)
        return checkpointErrand(*saved, false);
    if (!m_journal->state().previews.empty()) return previewErrand();
    return std::nullopt;
}

std::optional<Fetcher::Errand> Fetcher::nextBulk(const Look& look) {
    if (const std::optional<std::string> name = changedSideFile(look, true))
        return sideFileErrand(*name, look.sideFiles.at(*name));
    MirrorState& state = m_journal->state();
    std::vector<SavedCheckpoint> wanted = wantedStates(look);
    // On a line that is slower than the saving, always turning to the newest would finish none.
    const auto begun = std::ranges::find(look.checkpoints, state.fetchedStep, &SavedCheckpoint::step);
    if (begun != look.checkpoints.end() && begun->hasState && look.engine != Look::Engine::Absent)
        wanted.insert(wanted.begin(), *begun);
    for (const SavedCheckpoint& saved : wanted) {
        if (hasStamp(state.states, saved.step, saved.stamp)) continue;
        std::error_code ignored;
        if (std::exchange(state.fetchedStep, saved.step) != saved.step)
            fs::remove_all(LinkFiles(m_folder).parts(), ignored);
        m_journal->commit();
        return checkpointErrand(saved, true);
    }
    state.fetchedStep = 0;
    return std::nullopt;
}

void Fetcher::pruneStates(const Look& look) {
    MirrorState& state = m_journal->state();
    const std::vector<SavedCheckpoint> wanted = wantedStates(look);
    for (const int step : std::set(state.ownStates)) {
        const int newest = *state.ownStates.rbegin();
        if (step == newest || sizeOf(m_folder.checkpoint(newest).state()) <= 0) return;
        if (isStarred(m_folder.checkpoint(step)) || std::ranges::count(wanted, step, &SavedCheckpoint::step) > 0)
            continue;
        pruneState(m_folder.checkpoint(step));
        state.ownStates.erase(step);
        state.states.erase(step);
    }
}

TransferProgress Fetcher::pursue(std::optional<Errand>& errand) {
    TransferProgress progress{Transfer::Fetching};
    try {
        if (!errand->parcel) errand->parcel.emplace(errand->choose(), LinkFiles(m_folder).parts());
        const bool isHere = errand->parcel->advance(m_far);
        progress = errand->parcel->progress();
        if (!isHere) return progress;
        if (!errand->parcel->files().empty()) errand->place(*errand->parcel);
    } catch (const Refused& refusal) {
        if (++errand->refusals < kMostRefusals) {
            errand->parcel.reset();
            return progress;
        }
        m_journal->warn(refusal.message());
    }
    if (errand->parcel) errand->parcel->discard();
    errand->tick();
    errand.reset();
    m_journal->commit();
    return progress;
}

std::optional<TransferProgress> Fetcher::advance(const Look& look, bool isBehind, bool endWaits) {
    if (!m_urgent) m_urgent = nextUrgent(look, isBehind);
    if (m_urgent) return pursue(m_urgent);
    if (isBehind || endWaits) return std::nullopt;
    // Once the run has ended, an older state is not worth waiting for.
    const int begun = m_journal->state().fetchedStep;
    if (look.engine == Look::Engine::Absent && begun != 0 &&
        std::ranges::count(wantedStates(look), begun, &SavedCheckpoint::step) == 0)
        m_bulk.reset();
    if (!m_bulk) m_bulk = nextBulk(look);
    if (!m_bulk) return std::nullopt;
    try {
        const TransferProgress progress = pursue(m_bulk);
        if (!m_bulk) pruneStates(look);
        return progress;
    } catch (const Error& error) {
        // A job whose result is here must not keep a rented machine running for a state that cannot come.
        if (error.message().code != "remote.no_room_here" || !m_journal->state().ending.contains("from_steps")) throw;
        m_journal->warn({"remote.state_left_there", error.message().arguments});
        std::exchange(m_bulk, std::nullopt)->tick();
        return TransferProgress();
    }
}

JobEvent Fetcher::fetchResult(const RunFinished& event, const ProgressReport& report) {
    const fs::path& name = event.result.value();
    for (int refusals = 1;; ++refusals) {
        try {
            Parcel parcel(m_far.list(name), LinkFiles(m_folder).parts());
            if (parcel.files().empty() || parcel.files().front().name == name) throw Refused(refusalOf(name));
            while (!parcel.advance(m_far)) report(parcel.progress());
            return placeResult(m_folder, event, parcel);
        } catch (const Refused& refusal) {
            if (refusals == kMostRefusals) return RunFailed{refusal.message()};
        }
    }
}

}  // namespace danlu::remote
