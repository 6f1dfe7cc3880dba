#pragma once

#include "app/host/engine_host.h"
#include "base/error.h"

namespace danlu {

/// Asks the engine one question at a time. A new question withdraws the one before it.
class EngineQuery {
public:
    /// `Report` is the type of engine/protocol that the command prints. `printed`, if given, takes its events.
    template <class Report>
    void ask(EngineHost& host, const EngineCall& call, std::function<void(const EngineAnswer<Report>&)> receive,
             const std::function<void(const Json&)>& printed = {}) {
        const auto ended = [this, receive = std::move(receive)](const EngineAnswer<Json>& last) {
            EngineAnswer<Report> answer{.error = last.error};
            try {
                if (last.report) answer.report = last.report->template get<Report>();
            } catch (const Json::exception& damage) {
                if (!answer.error) answer.error = describe(damage);
            }
            cancel();
            receive(answer);
        };
        cancel();
        m_process = host.start(call, {.printed = printed, .ended = ended});
    }

    void cancel() { m_process.reset(); }

private:
    std::unique_ptr<EngineProcess> m_process;
};

}  // namespace danlu
