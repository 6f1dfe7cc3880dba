#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/json.h"

namespace danlu::test {

/// A server on the loopback interface that answers for the repository "owner/model" as Hugging Face and ModelScope do.
class LocalHub {
public:
    enum class Fault : std::uint8_t {
        DropHalfway,
        IgnoreRange,
        Unavailable,
        FlipByte,
        TooLong,
        Stall,
        Busy,
        OutOfQuota
    };

    struct Request {
        std::string target;
        /// By their names in lower case.
        std::map<std::string, std::string> headers;
    };

    struct State {
        std::map<std::string, std::string> files;
        /// Each request for a file takes the next.
        std::deque<Fault> faults;
        /// If set, every request must bear it.
        std::string token;
        /// If set, requests for files are redirected to this server.
        std::string storage;
        /// If set, the answer to everything.
        std::string page;
        std::vector<Request> requests;
        /// Lists its files as for someone who has not accepted its terms.
        bool isGated = false;
    };

    static constexpr const char* kRevision = "0123456789abcdef0123456789abcdef01234567";

    explicit LocalHub(State state);
    ~LocalHub();
    LocalHub(const LocalHub&) = delete;
    LocalHub& operator=(const LocalHub&) = delete;

    [[nodiscard]] std::string address() const { return "http://127.0.0.1:" + std::to_string(m_port); }
    /// Those for files, since the last call.
    std::vector<Request> takeFileRequests();

private:
    void serve(int connection);
    std::string answer(const Request& request);
    std::string fileAnswer(const Request& request, const std::string& path);
    [[nodiscard]] Json listing(bool forModelScope) const;

    std::mutex m_mutex;
    State m_state;
    int m_socket;
    int m_port = 0;
    std::thread m_thread;
};

}  // namespace danlu::test
