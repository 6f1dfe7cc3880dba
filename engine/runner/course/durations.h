#pragma once

#include "plan/plan.h"
#include "prepare/samples.h"

namespace danlu {

/// The seconds that each piece of a run takes, predicted or measured.
struct Durations {
    double step = 0;
    double save = 0;
    double validation = 0;
    double preview = 0;
    double exporting = 0;

    static Durations of(const Plan& plan);
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Durations, step, save, validation, preview, exporting)

/// How often a job saves, validates and previews, and so how long a stretch of its steps takes.
class Timetable {
public:
    /// With `previewsAside`, another card makes all previews but the last, which alone takes time.
    Timetable(const Job& job, const SampleSet& samples, bool previewsAside = false);

    struct Counts {
        std::int64_t saves = 0;
        std::int64_t validations = 0;
        std::int64_t previews = 0;
    };

    [[nodiscard]] double stepsPerEpoch() const { return m_stepsPerEpoch; }
    /// The steps between two times that something is done every so many steps and also by `validation.epochs`.
    [[nodiscard]] int effectiveInterval(int every) const;

    /// After step `from`, in a run that ends with step `end`.
    [[nodiscard]] Counts countsBetween(std::int64_t from, std::int64_t end) const;
    /// For those steps, their periodic work and the export.
    [[nodiscard]] TimeParts timeBetween(std::int64_t from, std::int64_t end, const Durations& durations) const;
    /// The last step up to `most` with which the run can end within so many seconds. It is `from` if there is none.
    [[nodiscard]] int lastStepWithin(double seconds, int from, int most, const Durations& durations) const;

private:
    double m_stepsPerEpoch;
    /// In steps; 0 for never.
    double m_byEpochs;
    int m_saveEvery;
    int m_validateEvery;
    int m_previewEvery;
    bool m_validates;
    bool m_previewsAside;
};

}  // namespace danlu
