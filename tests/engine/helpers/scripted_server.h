#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "support/local_server.h"

namespace danlu::test {

/// Gives its answers in turn, and then the last one again. It keeps every request.
class ScriptedServer {
public:
    explicit ScriptedServer(const std::vector<std::string>& answers)
        : m_server([this, answers](const HttpMessage& request) {
              const std::scoped_lock lock(m_mutex);
              m_requests.push_back(request);
              return answers.empty() ? httpResponse(404, "") : answers[std::min(m_requests.size(), answers.size()) - 1];
          }) {}

    [[nodiscard]] std::string address() const { return m_server.address(); }
    [[nodiscard]] std::vector<HttpMessage> requests() const {
        const std::scoped_lock lock(m_mutex);
        return m_requests;
    }

private:
    mutable std::mutex m_mutex;
    std::vector<HttpMessage> m_requests;
    LocalServer m_server;
};

}  // namespace danlu::test
