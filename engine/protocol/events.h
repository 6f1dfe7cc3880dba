#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "protocol/command_reports.h"
#include "protocol/part_report.h"
#include "protocol/plan_report.h"

// What a run reports, one line of events.jsonl each. Paths are relative to the job folder.

namespace danlu {

/// The format of events.jsonl and of the job folder around it.
inline constexpr int kJobFolderVersion = 1;

/// A run sends this again when it falls back to a checkpoint.
struct RunStarted {
    static constexpr const char* kEventName = "started";
    int fromStep = 0;
    /// 0 for a job that counts in epochs or hours, whose steps are not known yet.
    int steps = 0;
    /// Release 0.1 did not give it.
    std::optional<Medium> medium;
    /// The version of Danlu.
    std::string release;
    int version = kJobFolderVersion;
    /// The network that trains, if the model has several to choose from.
    std::optional<TrainablePart> part;
    /// In a job that trains both networks, the step after which this one began. Their losses do not compare.
    std::optional<int> partFromStep;
};

/// Of any work but the training steps. The message "phase.NAME" says what the phase is.
struct PhaseProgress {
    static constexpr const char* kEventName = "progress";
    std::string phase;
    std::int64_t done = 0;
    std::int64_t total = 0;
    /// Only a download has it.
    std::optional<double> bytesPerSecond;
};

/// The bytes are by rank.
struct RehearsedPhase {
    std::vector<std::int64_t> predictedBytes;
    std::vector<std::int64_t> peakBytes;
    std::vector<std::int64_t> peakReservedBytes;
    double seconds = 0;
};

/// What the plan predicted, against what the rehearsal measured.
struct Rehearsed {
    static constexpr const char* kEventName = "rehearsal";
    std::int64_t predictedBytes = 0;
    /// By rank.
    std::vector<std::int64_t> peakBytes;
    /// The samples of the round that was rehearsed, and how long it took.
    int samples = 0;
    double seconds = 0;
    double predictedStepSeconds = 0;
    double stepSeconds = 0;
    std::map<std::string, RehearsedPhase> phases;
    std::optional<Message> previewFailure;
};

/// A loss or a norm that is not finite is read as NaN.
struct StepFinished {
    static constexpr const char* kEventName = "step";
    int step = 0;
    int steps = 0;
    double loss = 0;
    /// The share of tokens that were predicted rightly, if the network predicts tokens.
    std::optional<double> accuracy;
    double gradNorm = 0;
    double learningRate = 0;
    double seconds = 0;
    /// The parts of `seconds` that a rank waited for transfers and for samples, on average.
    double communicationSeconds = 0;
    double dataSeconds = 0;
    /// By rank.
    std::vector<std::int64_t> peakBytes;
    /// Until the export is done, from measured times. Only a job with a time limit has it, and its `steps` may change.
    std::optional<double> secondsLeft;
};

struct Validated {
    static constexpr const char* kEventName = "validation";
    int step = 0;
    double loss = 0;
    std::optional<double> accuracy;
    /// Whether this step is saved, and has the lowest loss of those that are.
    bool best = false;
};

struct PreviewSaved {
    static constexpr const char* kEventName = "preview";
    int step = 0;
    /// Of the prompt among the job's.
    int index = 0;
    std::string prompt;
    std::optional<Medium> medium;
    GeneratedFile file;
    /// A recording that it should sound like.
    std::optional<fs::path> reference;
};

struct CheckpointSaved {
    static constexpr const char* kEventName = "checkpoint";
    int step = 0;
    fs::path path;
};

struct Warned {
    static constexpr const char* kEventName = "warning";
    Message message;
};

struct RunFailed {
    static constexpr const char* kEventName = "error";
    Message message;
};

/// The run ended on request.
struct RunStopped {
    static constexpr const char* kEventName = "stopped";
    int step = 0;
};

struct RunFinished {
    static constexpr const char* kEventName = "finished";
    int step = 0;
    /// What the user should take: export/, or the one file in it.
    fs::path path;
    /// The checkpoints that it was made from.
    std::vector<int> fromSteps;
    /// Its folder in results/. Release 0.1 kept none.
    std::optional<fs::path> result;
    /// The LoRA's files under the job's name, in export/.
    std::vector<fs::path> named;
};

using JobEvent = std::variant<RunStarted, PhaseProgress, PlanReport, Rehearsed, StepFinished, Validated, PreviewSaved,
                              CheckpointSaved, Warned, RunFailed, RunStopped, RunFinished>;

struct TimedEvent {
    JobEvent event;
    /// In seconds since 1970.
    double time = 0;
};

/// The clock's time, as events give it.
double eventTime();

/// The event's keys, with "event" for its name and "time".
void to_json(Json& json, const TimedEvent& timed);
/// Nothing for an event of a newer release, or one that lacks a required key or has a value of the wrong type.
std::optional<TimedEvent> parseEvent(const Json& line);

void mapFields(Wire& wire, RunStarted& event);
void mapFields(Wire& wire, PhaseProgress& event);
void mapFields(Wire& wire, RehearsedPhase& phase);
void mapFields(Wire& wire, Rehearsed& event);
void mapFields(Wire& wire, StepFinished& event);
void mapFields(Wire& wire, Validated& event);
void mapFields(Wire& wire, PreviewSaved& event);
void mapFields(Wire& wire, CheckpointSaved& event);
void mapFields(Wire& wire, Warned& event);
void mapFields(Wire& wire, RunFailed& event);
void mapFields(Wire& wire, RunStopped& event);
void mapFields(Wire& wire, RunFinished& event);

}  // namespace danlu
