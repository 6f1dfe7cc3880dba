#pragma once

#include <functional>
#include <map>
#include <string>
#include <thread>

namespace danlu::test {

struct HttpMessage {
    std::string target;
    /// By their names in lower case.
    std::map<std::string, std::string> headers;
    std::string body;
};

/// `headers` are whole lines.
std::string httpResponse(int status, const std::string& body, const std::string& headers = {});

/// An HTTP server on the loopback interface, which takes one request at a time on a thread of its own.
class LocalServer {
public:
    /// `answer` returns the bytes to send. With none, the server waits until the client gives up.
    explicit LocalServer(std::function<std::string(const HttpMessage& request)> answer);
    ~LocalServer();
    LocalServer(const LocalServer&) = delete;
    LocalServer& operator=(const LocalServer&) = delete;

    [[nodiscard]] std::string address() const { return "http://127.0.0.1:" + std::to_string(m_port); }

private:
    void serve(int connection);

    std::function<std::string(const HttpMessage& request)> m_answer;
    int m_socket;
    int m_port = 0;
    std::thread m_thread;
};

}  // namespace danlu::test
