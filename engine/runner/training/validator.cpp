#include "runner/training/validator.h"

#include "runner/training/resume.h"

namespace danlu {
namespace {

/// Losses compare only between checkpoints that have the same mark.
std::string validationMark(const PreparedJob& prepared) {
    const std::string samples = datasetFingerprint(prepared.samples.validation);
    return prepared.setup.part ? samples + " " + prepared.setup.part->name : samples;
}

}  // namespace

void Validator::resumeFrom(const std::optional<Checkpoint>& checkpoint) {
    const Json notes = checkpoint ? checkpoint->notes() : Json::object();
    const bool isComparable = notes.value("validation_set", "") == validationMark(*m_prepared);
    m_trend = isComparable ? notes.value("validation_trend", ValidationTrend()) : ValidationTrend();
}

void Validator::validate(int step, std::vector<Draw> draws, bool isSaved) {
    if (draws.empty()) return;
    const StepResult result = m_prepared->deployment.session().evaluate(m_prepared->batchOf(std::move(draws)));
    // The base model is no checkpoint, so it cannot be the best.
    const bool turned = step > 0 && m_trend.add(step, result.loss(), isSaved);
    m_last = Validated{
        .step = step, .loss = result.loss(), .accuracy = result.accuracy, .best = step > 0 && m_trend.bestStep == step};
    m_channel->send(*m_last);
    if (turned) m_channel->warn({"validation_turned", {{"step", step}, {"best_step", m_trend.bestStep}}});
}

Json Validator::notesAt(int step) const {
    Json notes{{"validation_set", validationMark(*m_prepared)}, {"validation_trend", m_trend}};
    if (m_last && m_last->step == step && std::isfinite(m_last->loss)) notes["validation_loss"] = m_last->loss;
    return notes;
}

}  // namespace danlu
