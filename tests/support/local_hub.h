#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/json.h"
#include "support/local_server.h"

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

    using Request = HttpMessage;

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

    [[nodiscard]] std::string address() const { return m_server.address(); }
    /// Those for files, since the last call.
    std::vector<Request> takeFileRequests();

private:
    std::string answer(const Request& request);
    std::string fileAnswer(const Request& request, const std::string& path);
    [[nodiscard]] Json listing(bool forModelScope) const;

    std::mutex m_mutex;
    State m_state;
    LocalServer m_server;
};

}  // namespace danlu::test
