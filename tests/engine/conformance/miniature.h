#pragma once

#include <QTest>

#include "helpers/small_job.h"
#include "models/specimens/specimen.h"
#include "nn/random.h"

// The conformance suites run every miniature that is registered here. A family registers its own in
// families/<name>/miniatures.cpp, and needs no other test of plans, precisions, resuming, export or memory.

namespace danlu::test {

/// Job settings, as `--set` takes them.
using Assignments = std::vector<std::string>;

/// Choices that a seed repeats.
class Dice {
public:
    explicit Dice(int seed) : m_random(seed) {}

    int below(int limit) { return static_cast<int>(m_random.at(++m_throws).bits() % limit); }
    int between(int least, int most) { return least + below(most - least + 1); }
    std::string pick(const std::vector<std::string>& options) {
        return options[below(static_cast<int>(options.size()))];
    }

private:
    Random m_random;
    int m_throws = 0;
};

/// One trainable network of a family, as a small model in tests/golden.
struct Miniature {
    std::string name;
    /// Turns the SmallJob that owns `scratch` into a job on this model, by files there and the settings returned.
    std::function<Assignments(Scratch& scratch)> describe;
    /// Further settings that vary the model's or the data's size, for predictions of memory. May be empty.
    std::function<Assignments(Scratch& scratch, Dice& dice)> vary;
    /// It gets more plans and random cases than a variant that differs from it in a few layers.
    bool isThorough = false;
};

/// One static instance registers them.
struct Miniatures {
    explicit Miniatures(const std::vector<Miniature>& miniatures);
};

const std::vector<Miniature>& allMiniatures();

/// Gives a test one row for each miniature, and `currentMiniature` then names the row's.
void addMiniatureRows();
const Miniature& currentMiniature();
/// Its place in allMiniatures.
int currentIndex();
/// Its network, on samples of the largest size that its job has.
Specimen currentSpecimen();

/// Whether DANLU_LONG_TESTS asks for many more random cases.
bool wantsLongTests();

Assignments operator+(Assignments settings, const Assignments& more);

/// Writes the network with random weights into the job's folder, and returns the setting that makes it `component`.
std::string replaceComponent(Scratch& scratch, const std::string& component, const Json& config, Network network);

/// Runs the job on so many simulated cards.
void trainOnCards(const SmallJob& job, int cards, const Assignments& settings);

}  // namespace danlu::test
