#include "protocol/events.h"

#include <chrono>

namespace danlu {
namespace {

/// Finds the type of that name among the variant's, so that a new one needs no line here.
template <std::size_t Index = 0>
std::optional<JobEvent> eventNamed(const std::string& name, const Json& line) {
    if constexpr (Index == std::variant_size_v<JobEvent>) {
        return std::nullopt;
    } else {
        using Event = std::variant_alternative_t<Index, JobEvent>;
        if (name == Event::kEventName) return line.get<Event>();
        return eventNamed<Index + 1>(name, line);
    }
}

}  // namespace

void mapFields(Wire& wire, RunStarted& event) {
    wire.field("from_step", event.fromStep);
    wire.field("steps", event.steps);
    wire.field("medium", event.medium);
    wire.field("danlu", event.release);
    wire.field("version", event.version);
    wire.field("part", event.part);
    wire.field("part_from_step", event.partFromStep);
}

void mapFields(Wire& wire, PhaseProgress& event) {
    wire.field("phase", event.phase);
    wire.field("done", event.done);
    wire.field("total", event.total);
    wire.field("bytes_per_second", event.bytesPerSecond);
}

void mapFields(Wire& wire, RehearsedPhase& phase) {
    wire.field("predicted_bytes", phase.predictedBytes);
    wire.field("peak_bytes", phase.peakBytes);
    wire.field("peak_reserved_bytes", phase.peakReservedBytes);
    wire.field("seconds", phase.seconds);
}

void mapFields(Wire& wire, Rehearsed& event) {
    wire.field("predicted_bytes", event.predictedBytes);
    wire.field("peak_bytes", event.peakBytes);
    wire.field("samples", event.samples);
    wire.field("seconds", event.seconds);
    wire.field("predicted_step_seconds", event.predictedStepSeconds);
    wire.required("step_seconds", event.stepSeconds);
    wire.field("phases", event.phases);
    wire.field("preview_failure", event.previewFailure);
}

void mapFields(Wire& wire, StepFinished& event) {
    wire.required("step", event.step);
    wire.field("steps", event.steps);
    wire.required("loss", event.loss);
    wire.field("accuracy", event.accuracy);
    wire.field("grad_norm", event.gradNorm);
    wire.field("learning_rate", event.learningRate);
    wire.field("seconds", event.seconds);
    wire.field("communication_seconds", event.communicationSeconds);
    wire.field("data_seconds", event.dataSeconds);
    wire.field("peak_bytes", event.peakBytes);
    wire.field("seconds_left", event.secondsLeft);
}

void mapFields(Wire& wire, Validated& event) {
    wire.required("step", event.step);
    wire.required("loss", event.loss);
    wire.field("accuracy", event.accuracy);
    wire.field("best", event.best);
}

void mapFields(Wire& wire, PreviewSaved& event) {
    wire.required("step", event.step);
    wire.field("index", event.index);
    wire.field("prompt", event.prompt);
    wire.field("medium", event.medium);
    mapFields(wire, event.file);
    wire.field("reference", event.reference);
}

void mapFields(Wire& wire, CheckpointSaved& event) {
    wire.required("step", event.step);
    wire.field("path", event.path);
}

void mapFields(Wire& wire, Warned& event) {
    wire.inlined(event.message);
}

void mapFields(Wire& wire, RunFailed& event) {
    wire.inlined(event.message);
}

void mapFields(Wire& wire, RunStopped& event) {
    wire.field("step", event.step);
}

void mapFields(Wire& wire, RunFinished& event) {
    wire.field("step", event.step);
    wire.field("path", event.path);
    wire.field("from_steps", event.fromSteps);
    wire.field("result", event.result);
    if (wire.isReading() || !event.named.empty()) wire.field("named", event.named);
}

double eventTime() {
    const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
    return std::chrono::duration<double>(now.time_since_epoch()).count();
}

void to_json(Json& json, const TimedEvent& timed) {
    std::visit(
        [&]<class Event>(const Event& event) {
            json = event;
            json["event"] = Event::kEventName;
        },
        timed.event);
    json["time"] = timed.time;
}

std::optional<TimedEvent> parseEvent(const Json& line) try {
    std::optional<JobEvent> event = eventNamed(line.at("event").get<std::string>(), line);
    if (!event) return std::nullopt;
    return TimedEvent{std::move(*event), line.value("time", 0.0)};
} catch (const Json::exception&) {
    return std::nullopt;
}

}  // namespace danlu
