#include "helpers/local_hub.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <QCryptographicHash>
#include <QUrl>
#include <array>
#include <stdexcept>
#include <utility>

namespace danlu::test {
namespace {

std::string digestOf(const std::string& bytes, QCryptographicHash::Algorithm algorithm) {
    return QCryptographicHash::hash(QByteArray::fromStdString(bytes), algorithm).toHex().toStdString();
}

std::string response(int status, const std::string& body, const std::string& headers = {}) {
    return "HTTP/1.1 " + std::to_string(status) +
           " X\r\nConnection: close\r\nContent-Length: " + std::to_string(body.size()) + "\r\n" + headers + "\r\n" +
           body;
}

std::string after(const std::string& text, const std::string& start) {
    const std::size_t found = text.find(start);
    return found == std::string::npos ? "" : text.substr(found + start.size());
}

}  // namespace

LocalHub::LocalHub(State state)
    : m_state(std::move(state)), m_socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    auto* general = reinterpret_cast<sockaddr*>(&address);
    if (::bind(m_socket, general, length) != 0 || ::listen(m_socket, 8) != 0) throw std::runtime_error("No local port");
    ::getsockname(m_socket, general, &length);
    m_port = ntohs(address.sin_port);
    m_thread = std::thread([this] {
        for (int connection = 0; (connection = ::accept4(m_socket, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;
             ::close(connection)) {
            serve(connection);
        }
    });
}

LocalHub::~LocalHub() {
    ::shutdown(m_socket, SHUT_RDWR);
    m_thread.join();
    ::close(m_socket);
}

std::vector<LocalHub::Request> LocalHub::takeFileRequests() {
    const std::scoped_lock lock(m_mutex);
    return std::exchange(m_state.requests, {});
}

void LocalHub::serve(int connection) {
    QByteArray text;
    std::array<char, 4096> buffer{};
    while (!text.contains("\r\n\r\n")) {
        const ssize_t count = ::read(connection, buffer.data(), buffer.size());
        if (count <= 0) return;
        text.append(buffer.data(), count);
    }
    const QList<QByteArray> lines = text.split('\n');
    Request request{QUrl::fromPercentEncoding(lines[0].split(' ').value(1)).toStdString()};
    for (const QByteArray& line : lines.mid(1)) {
        const qsizetype colon = line.indexOf(':');
        if (colon > 0)
            request.headers[line.left(colon).toLower().toStdString()] = line.mid(colon + 1).trimmed().toStdString();
    }
    const std::string bytes = answer(request);
    ::send(connection, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    // With nothing to say, it waits until the client gives up.
    if (bytes.empty()) std::ignore = ::read(connection, buffer.data(), buffer.size());
}

std::string LocalHub::answer(const Request& request) {
    const std::scoped_lock lock(m_mutex);
    const std::string& target = request.target;
    if (!m_state.page.empty()) return response(200, m_state.page);
    const auto bearer = request.headers.find("authorization");
    if (!m_state.token.empty() && (bearer == request.headers.end() || bearer->second != "Bearer " + m_state.token)) {
        return response(401, "");
    }
    if (target.ends_with("/api/models/owner/model/revision/main")) {
        return response(200, Json{{"sha", kRevision}, {"cardData", {{"license", "mit"}}}}.dump());
    }
    if (const std::string query = after(target, std::string("/api/models/owner/model/tree/") + kRevision);
        !query.empty()) {
        // In two pages, linked as by a mirror: through another server.
        Json files = listing(false);
        if (query.ends_with("cursor=2")) return response(200, Json::array({files.back()}).dump());
        files.erase(files.size() - 1);
        return response(200, files.dump(),
                        "Link: <" + address() + "/mirrored?recursive=true&cursor=2>; rel=\"next\"\r\n");
    }
    if (target.ends_with("/api/v1/models/owner/model")) return response(200, R"({"Data": {"License": "MIT"}})");
    if (target.ends_with("/api/v1/models/owner/model/repo/files?Revision=master&Recursive=True")) {
        return response(200, Json{{"Data", {{"Files", listing(true)}}}}.dump());
    }
    const std::string path = after(target, std::string("/owner/model/resolve/") + kRevision + "/") +
                             after(target, "/api/v1/models/owner/model/repo?Revision=master&FilePath=");
    return m_state.files.contains(path) ? fileAnswer(request, path) : response(404, "");
}

std::string LocalHub::fileAnswer(const Request& request, const std::string& path) {
    m_state.requests.push_back(request);
    if (!m_state.storage.empty()) return response(302, "", "Location: " + m_state.storage + request.target + "\r\n");
    std::optional<Fault> fault;
    if (!m_state.faults.empty()) {
        fault = m_state.faults.front();
        m_state.faults.pop_front();
    }
    if (fault == Fault::Unavailable) return response(503, "Try again later");
    if (fault == Fault::Busy) return response(429, "", "Retry-After: 1\r\n");
    if (fault == Fault::OutOfQuota) return response(429, "", "RateLimit: \"resolvers\";r=0;t=7190\r\n");
    if (fault == Fault::Stall) return {};
    const bool isPart = request.headers.contains("range") && fault != Fault::IgnoreRange;
    std::string body = m_state.files.at(path).substr(isPart ? std::stoul(after(request.headers.at("range"), "=")) : 0);
    if (fault == Fault::FlipByte) body.back() ^= 1;
    if (fault == Fault::TooLong) body += "more";
    const std::string whole = response(isPart ? 206 : 200, body);
    return fault == Fault::DropHalfway ? whole.substr(0, whole.size() - body.size() / 2) : whole;
}

Json LocalHub::listing(bool forModelScope) const {
    Json entries = Json::array({{{"type", "directory"}, {"Type", "tree"}}});
    for (const auto& [path, bytes] : m_state.files) {
        const std::string sha256 = digestOf(bytes, QCryptographicHash::Sha256);
        const std::string gits =
            digestOf("blob " + std::to_string(bytes.size()) + '\0' + bytes, QCryptographicHash::Sha1);
        Json& entry = entries.emplace_back(
            forModelScope ? Json{{"Type", "blob"}, {"Path", path}, {"Size", bytes.size()}, {"Sha256", sha256}}
                          : Json{{"type", "file"}, {"path", path}, {"size", bytes.size()}, {"oid", gits}});
        if (bytes.size() > 1000) entry["lfs"] = {{"oid", m_state.isGated ? std::string(64, '*') : sha256}};
        // A file too large for any disk, without its bytes.
        if (path.starts_with("huge")) entry["size"] = (std::int64_t{1} << 42) - 1;
    }
    return entries;
}

}  // namespace danlu::test
