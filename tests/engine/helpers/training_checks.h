#pragma once

// QCOMPARE asks whether a Json converts to qfloat16, which must then be a complete type.
#include <QFloat16>
#include <QTest>

#include "models/families/wan/objective.h"
#include "runner/probes/synthetic.h"

template <>
inline char* QTest::toString(const danlu::Json& t) {
    return qstrdup(danlu::toLine(t).c_str());
}

namespace danlu::test {

#define VERIFY_AT_MOST(value, limit)                                                      \
    do {                                                                                  \
        const auto checkedValue = static_cast<double>(value);                             \
        const auto checkedLimit = static_cast<double>(limit);                             \
        QVERIFY2(checkedValue <= checkedLimit,                                            \
                 c10::str(#value " is ", checkedValue, ", over ", checkedLimit).c_str()); \
    } while (false)

inline constexpr double kParityTolerance = 1e-4;

PoolOptions cpuRanks(int count);
/// On the simulated accelerator, which is reset.
PoolOptions simulatedRanks(int count);

Strategy strategyOf(int stage, Checkpointing checkpointing);

/// A Wan with random weights and batches for it.
struct RandomWan {
    /// `sizes` are keys of the config, beyond those of a very small model.
    explicit RandomWan(const Json& sizes = Json::object());

    wan::DitConfig config;
    Component component;
    /// The latents of each batch.
    std::vector<Bucket> buckets{{2, 6, 6}, {1, 2, 6}, {2, 6, 6}, {2, 6, 6}, {3, 2, 10}};
    int loraRank = 4;
    Precision precision;
    OptimizerSettings optimizer{.weightDecay = 0.01, .maxGradNorm = 1};

    [[nodiscard]] Batch batch(int step) const;
    [[nodiscard]] std::unique_ptr<Session> start(const PoolOptions& ranks, const Strategy& strategy) const;
    [[nodiscard]] Trajectory follow(Session& session, int steps) const;
    [[nodiscard]] Trajectory follow(const PoolOptions& ranks, const Strategy& strategy, int steps) const;
};

/// The message of the Error that `action` throws. Its code is "no error" if there was none.
Message failureOf(const std::function<void()>& action);

}  // namespace danlu::test
