#include "app/host/engine_process.h"

namespace danlu {

QStringList EngineCall::argumentsWithJson() const {
    QStringList all = arguments;
    // After "--", the flag would be taken for a name.
    all.insert(all.contains("--") ? 0 : all.size(), "--json");
    return all;
}

EngineAnswer<Json> answerFrom(std::optional<Json> last, const std::string& complaint) {
    if (!last) return {.error = Message{"engine_silent", {{"detail", complaint}}}};
    EngineAnswer<Json> answer;
    if (const Json error = last->value("error", Json()); error.is_object()) answer.error = error.get<Message>();
    last->erase("error");
    if (!last->empty()) answer.report = std::move(last);
    return answer;
}

}  // namespace danlu
