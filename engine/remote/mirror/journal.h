#pragma once

#include <map>
#include <set>

#include "job/job_folder.h"
#include "protocol/events.h"
#include "protocol/tensorboard.h"

namespace danlu::remote {

/// How far a job has been mirrored.
struct MirrorState {
    /// The bytes of events.jsonl and of the log there that have been dealt with.
    std::int64_t eventsThere = 0;
    std::int64_t logThere = 0;
    /// The events of previews whose files have not arrived.
    std::vector<PreviewSaved> previews;
    /// The stamps under which side files, checkpoints' LoRAs and their states were fetched or passed over. What the
    /// user then deletes here is not fetched again.
    std::map<std::string, std::int64_t> sideFiles;
    std::map<int, std::int64_t> loras;
    std::map<int, std::int64_t> states;
    /// The steps whose states the mirror has put here, and so may prune.
    std::set<int> ownStates;
    /// The step whose state is on its way.
    int fetchedStep = 0;
    /// job.toml there, as it was last seen.
    Json settingsThere = Json::object();
    /// This computer's path for each path below inputs/ that a setting names.
    std::map<std::string, std::string> places;
    /// The launch whose failure has been told.
    std::string explainedLaunch;
    /// The event that ended the last run; null while a run goes on.
    Json ending;
    double lastEventTime = 0;
};

/// Keeps the MirrorState and events.jsonl in step, so that no event is lost or told twice wherever the program ends.
/// Failures throw Error.
class Journal {
public:
    /// Finishes what the last mirror was writing.
    explicit Journal(JobFolder folder);

    [[nodiscard]] MirrorState& state() { return m_state; }

    void add(const TimedEvent& timed);
    /// An event that is told later than it happened. It gets the time of the last, since durations follow from those.
    void addLate(JobEvent event);
    /// Leaves a run that has ended as ended, though a warning usually announces the next.
    void warn(const Message& warning);
    /// Stores the state, and then appends the events that were added.
    void commit();

private:
    void append(std::string_view lines) const;

    JobFolder m_folder;
    MirrorState m_state;
    std::vector<TimedEvent> m_added;
    Json m_stored;
    TensorBoardLog m_board;
};

/// Whether the job's last run has finished there, and its result was not taken.
bool lacksItsResult(const JobFolder& folder);

}  // namespace danlu::remote
