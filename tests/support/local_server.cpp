#include "support/local_server.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <QUrl>
#include <array>
#include <stdexcept>
#include <utility>

namespace danlu::test {

std::string httpResponse(int status, const std::string& body, const std::string& headers) {
    return "HTTP/1.1 " + std::to_string(status) +
           " X\r\nConnection: close\r\nContent-Length: " + std::to_string(body.size()) + "\r\n" + headers + "\r\n" +
           body;
}

LocalServer::LocalServer(std::function<std::string(const HttpMessage&)> answer)
    : m_answer(std::move(answer)), m_socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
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

LocalServer::~LocalServer() {
    ::shutdown(m_socket, SHUT_RDWR);
    m_thread.join();
    ::close(m_socket);
}

void LocalServer::serve(int connection) {
    QByteArray text;
    std::array<char, 4096> buffer{};
    const auto readMore = [&] {
        const ssize_t count = ::read(connection, buffer.data(), buffer.size());
        if (count > 0) text.append(buffer.data(), count);
        return count > 0;
    };
    while (!text.contains("\r\n\r\n")) {
        if (!readMore()) return;
    }
    const qsizetype bodyStart = text.indexOf("\r\n\r\n") + 4;
    const QList<QByteArray> lines = text.left(bodyStart).split('\n');
    HttpMessage request{QUrl::fromPercentEncoding(lines[0].split(' ').value(1)).toStdString()};
    for (const QByteArray& line : lines.mid(1)) {
        const qsizetype colon = line.indexOf(':');
        if (colon > 0)
            request.headers[line.left(colon).toLower().toStdString()] = line.mid(colon + 1).trimmed().toStdString();
    }
    const auto length = request.headers.find("content-length");
    while (length != request.headers.end() && text.size() < bodyStart + std::stol(length->second)) {
        if (!readMore()) return;
    }
    request.body = text.mid(bodyStart).toStdString();
    const std::string bytes = m_answer(request);
    ::send(connection, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (bytes.empty()) readMore();
}

}  // namespace danlu::test
