#include "support/local_hub.h"

#include <QCryptographicHash>
#include <optional>
#include <utility>

namespace danlu::test {
namespace {

std::string digestOf(const std::string& bytes, QCryptographicHash::Algorithm algorithm) {
    return QCryptographicHash::hash(QByteArray::fromStdString(bytes), algorithm).toHex().toStdString();
}

std::string after(const std::string& text, const std::string& start) {
    const std::size_t found = text.find(start);
    return found == std::string::npos ? "" : text.substr(found + start.size());
}

}  // namespace

LocalHub::LocalHub(State state) : m_state(std::move(state)), m_server(std::bind_front(&LocalHub::answer, this)) {}

std::vector<LocalHub::Request> LocalHub::takeFileRequests() {
    const std::scoped_lock lock(m_mutex);
    return std::exchange(m_state.requests, {});
}

std::string LocalHub::answer(const Request& request) {
    const std::scoped_lock lock(m_mutex);
    const std::string& target = request.target;
    if (!m_state.page.empty()) return httpResponse(200, m_state.page);
    const auto bearer = request.headers.find("authorization");
    if (!m_state.token.empty() && (bearer == request.headers.end() || bearer->second != "Bearer " + m_state.token)) {
        return httpResponse(401, "");
    }
    if (target.ends_with("/api/models/owner/model/revision/main")) {
        return httpResponse(200, Json{{"sha", kRevision}, {"cardData", {{"license", "mit"}}}}.dump());
    }
    if (const std::string query = after(target, std::string("/api/models/owner/model/tree/") + kRevision);
        !query.empty()) {
        // In two pages, linked as by a mirror: through another server.
        Json files = listing(false);
        if (query.ends_with("cursor=2")) return httpResponse(200, Json::array({files.back()}).dump());
        files.erase(files.size() - 1);
        return httpResponse(200, files.dump(),
                            "Link: <" + address() + "/mirrored?recursive=true&cursor=2>; rel=\"next\"\r\n");
    }
    if (target.ends_with("/api/v1/models/owner/model")) return httpResponse(200, R"({"Data": {"License": "MIT"}})");
    if (target.ends_with("/api/v1/models/owner/model/repo/files?Revision=master&Recursive=True")) {
        return httpResponse(200, Json{{"Data", {{"Files", listing(true)}}}}.dump());
    }
    const std::string path = after(target, std::string("/owner/model/resolve/") + kRevision + "/") +
                             after(target, "/api/v1/models/owner/model/repo?Revision=master&FilePath=");
    return m_state.files.contains(path) ? fileAnswer(request, path) : httpResponse(404, "");
}

std::string LocalHub::fileAnswer(const Request& request, const std::string& path) {
    m_state.requests.push_back(request);
    if (!m_state.storage.empty())
        return httpResponse(302, "", "Location: " + m_state.storage + request.target + "\r\n");
    std::optional<Fault> fault;
    if (!m_state.faults.empty()) {
        fault = m_state.faults.front();
        m_state.faults.pop_front();
    }
    if (fault == Fault::Unavailable) return httpResponse(503, "Try again later");
    if (fault == Fault::Busy) return httpResponse(429, "", "Retry-After: 1\r\n");
    if (fault == Fault::OutOfQuota) return httpResponse(429, "", "RateLimit: \"resolvers\";r=0;t=7190\r\n");
    if (fault == Fault::Stall) return {};
    const bool isPart = request.headers.contains("range") && fault != Fault::IgnoreRange;
    std::string body = m_state.files.at(path).substr(isPart ? std::stoul(after(request.headers.at("range"), "=")) : 0);
    if (fault == Fault::FlipByte) body.back() ^= 1;
    if (fault == Fault::TooLong) body += "more";
    const std::string whole = httpResponse(isPart ? 206 : 200, body);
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
