#include "app/dataset/drafting_request.h"

#include <QRegularExpression>

#include "app/format.h"

namespace danlu {

EngineCall DraftingRequest::callFor(const fs::path& dataset, const QStringList& options) const {
    EngineCall call{.command = commandOf(kind), .arguments = options};
    // With "=", a value that begins with a dash is not taken for an option.
    const auto add = [&](const char* option, const QString& value) {
        if (!value.isEmpty()) call.arguments << QString(option) + '=' + value;
    };
    add("--model", model);
    if (kind == DraftKind::Transcript) {
        add("--language", language);
    } else if (kind == DraftKind::Caption) {
        // This lets a model that writes no Chinese write English, where --language would refuse it.
        add("--lang", language);
        add("--goal", goal);
        add("--trigger", trigger);
        add("--instruction", instruction);
        add("--address", address);
    }
    for (const QString& assignment : assignments) add("--set", assignment);
    if (replaces) call.arguments << "--replace";
    if (!address.isEmpty() && !key.isEmpty()) call.environment.insert("DANLU_CAPTION_KEY", key);
    call.arguments << "--" << toQString(dataset);
    return call;
}

std::optional<Message> DraftingRequest::refusal() const {
    if (address.contains(QRegularExpression("[@?#]"))) return Message{"captions.address_has_secret"};
    if (kind == DraftKind::Caption && goal == "subject" && trigger.isEmpty())
        return Message{"captions.trigger_missing"};
    return std::nullopt;
}

QString commandOf(DraftKind kind) {
    if (kind == DraftKind::Mask) return "mask";
    return kind == DraftKind::Transcript ? "transcribe" : "caption";
}

QString captionGoalOf(const std::string& jobGoal) {
    for (const char* goal : {"style", "subject", "motion"}) {
        if (jobGoal.ends_with(goal)) return goal;
    }
    return {};
}

}  // namespace danlu
