#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "app/charts/curve.h"
#include "app/playback/clip.h"
#include "protocol/events.h"

namespace danlu {

/// All that a job's events have said so far.
struct JobProgress {
    enum class Outcome : std::uint8_t { None, Stopped, Failed, Finished };

    struct Moment {
        int step = 0;
        double time = 0;
    };
    struct Preview {
        QString prompt;
        ClipFile file;       ///< A clip, a recording or a text.
        fs::path reference;  ///< What a voice should sound like.

        bool operator==(const Preview&) const = default;
    };

    /// Seconds, summed over steps.
    struct TimeSplit {
        double compute = 0;
        double communication = 0;
        double data = 0;
    };

    /// The job's folder. The previews' paths begin with it.
    fs::path root;
    std::optional<Medium> medium;
    std::optional<TrainablePart> part;
    int runs = 0;  ///< How often the engine has started the job.
    int resumedAt = 0;
    int step = 0;
    int totalSteps = 0;
    int savedStep = 0;
    /// In a job that trains both networks, the step after which the second began; 0 until it has.
    int secondPartFrom = 0;
    double firstTime = 0;
    double lastTime = 0;
    /// The seconds that an engine has spent on the job, over all runs.
    double elapsed = 0;
    PhaseProgress phase;  ///< Its `phase` is empty while training.
    std::optional<PlanReport> plan;
    Curve loss;
    Curve smoothedLoss;
    Curve validationLoss;
    /// The share of tokens that a language model predicts rightly; empty for other networks.
    Curve accuracy;
    Curve smoothedAccuracy;
    Curve validationAccuracy;
    /// The last step that the engine called the best. It knows which losses compare.
    int markedBest = -1;
    Curve learningRate;
    Curve gradientNorm;
    Curve seconds;
    TimeSplit timeSplit;          ///< Of the latest run.
    std::deque<Curve> peakBytes;  ///< By device. A deque, so that charts can point to them.
    /// Of a step, as this run's rehearsal measured it.
    std::optional<double> rehearsedSeconds;
    /// What the engine says is left of a job that it holds to a time.
    std::optional<double> heldSeconds;
    std::optional<Moment> firstOfRun;
    Moment latest;
    /// By the prompt's index, then by step.
    std::map<int, std::map<int, Preview>> previews;
    std::vector<Message> warnings;  ///< Of the latest run, as are the rest.
    Outcome outcome = Outcome::None;
    std::optional<Message> error;
    fs::path exported;  ///< Relative to the job's folder.
    /// The LoRA's files under the job's name, likewise.
    std::vector<fs::path> named;
    /// The checkpoints that the export was made from.
    std::vector<int> exportedSteps;

    void apply(const TimedEvent& timed);
    /// Forgets how the last run ended.
    void beginRun();

    /// Of the steps in `checkpoints`, the marked one, or else the one with the lowest validation loss.
    [[nodiscard]] std::optional<Curve::Point> best(const std::map<int, fs::path>& checkpoints) const;
    /// The latest step's, or before this run's first, the rehearsal's.
    [[nodiscard]] std::optional<double> stepSeconds() const;
    /// Of all runs by the clock, with their starts, previews and saves. Nothing before the first step.
    [[nodiscard]] std::optional<double> secondsPerStep() const;
    /// At this run's pace by the clock, so that previews and saves count too; until it has one, at stepSeconds.
    [[nodiscard]] std::optional<double> secondsLeft() const;
};

}  // namespace danlu
