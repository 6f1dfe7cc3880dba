#include "remote/wire/frame.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "base/installation.h"
#include "job/safekeeping.h"
#include "remote/wire/descriptor.h"

namespace danlu::remote {
namespace {

using std::chrono::milliseconds;

constexpr std::int64_t kLargestHeader = 16 << 20;
constexpr int kDeepestJson = 32;

bool becomesReady(int descriptor, short event, milliseconds patience) {
    pollfd watched{.fd = descriptor, .events = event};
    int ready = 0;
    while ((ready = ::poll(&watched, 1, static_cast<int>(patience.count()))) < 0 && errno == EINTR) continue;
    return ready > 0;
}

std::optional<std::string> readBytes(int descriptor, std::int64_t count, milliseconds patience) {
    std::string bytes(count, '\0');
    for (std::int64_t done = 0; done < count;) {
        if (!becomesReady(descriptor, POLLIN, patience)) return std::nullopt;
        const ssize_t got = ::read(descriptor, bytes.data() + done, count - done);
        if (got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN)) return std::nullopt;
        done += std::max<ssize_t>(got, 0);
    }
    return bytes;
}

std::string lengthBytes(std::size_t length) {
    std::string bytes;
    for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(length >> shift);
    return bytes;
}

std::int64_t lengthIn(std::string_view bytes) {
    std::int64_t length = 0;
    for (const unsigned char byte : bytes) length = length << 8 | byte;
    return length;
}

bool isShallow(const Json& value, int depth) {
    if (!value.is_structured()) return true;
    if (value.contains("code") && !value.at("code").is_string()) return false;
    if (value.contains("code") && value.contains("arguments") && !value.at("arguments").is_object()) return false;
    return depth < kDeepestJson &&
           std::ranges::all_of(value, [depth](const Json& inner) { return isShallow(inner, depth + 1); });
}

}  // namespace

std::pair<Descriptor, Descriptor> socketPair() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw std::system_error(errno, std::generic_category(), "socketpair");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Greeting Greeting::own() {
    const fs::path record = programFolder() / "../build-id";
    const std::string build = nameIsTaken(record) ? readFile(record) : "";
    return {kProtocolVersion, programVersion(), build.substr(0, build.find('\n'))};
}

bool Greeting::suits(const Greeting& other) const {
    return protocol == other.protocol && version == other.version &&
           (build.empty() || other.build.empty() || build == other.build);
}

bool writeBytes(int descriptor, std::string_view bytes, milliseconds patience) {
    while (!bytes.empty()) {
        if (!becomesReady(descriptor, POLLOUT, patience)) return false;
        // A socket whose peer is gone must not raise SIGPIPE in the window. Only the server has pipes.
        ssize_t written = ::send(descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (written < 0 && errno == ENOTSOCK) written = ::write(descriptor, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR && errno != EAGAIN) return false;
        bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
    return true;
}

bool writeGreeting(int descriptor, const Greeting& greeting) {
    const Json facts{{"protocol", greeting.protocol}, {"version", greeting.version}, {"build", greeting.build}};
    return writeBytes(descriptor, "\n" + std::string(kGreetingMark) + toLine(facts) + "\n", milliseconds(-1));
}

std::optional<Greeting> readGreeting(int descriptor) try {
    constexpr int kMostNoise = 1 << 20;
    std::string line;
    // A byte at a time, so that none of the first frame is taken.
    for (int count = 0; count < kMostNoise; ++count) {
        const std::optional<std::string> byte = readBytes(descriptor, 1, milliseconds(-1));
        if (!byte) break;
        if (*byte != "\n") {
            line += *byte;
        } else if (const std::string whole = std::exchange(line, {}); whole.starts_with(kGreetingMark)) {
            const Json facts = parseUntrusted(whole.substr(kGreetingMark.size(), 1024));
            return Greeting{facts.at("protocol"), facts.at("version"), facts.value("build", "")};
        }
    }
    return std::nullopt;
} catch (const Json::exception&) {
    return std::nullopt;
}

std::string encode(const Frame& frame) {
    const std::string header = toLine(frame.header);
    return lengthBytes(header.size()) + lengthBytes(frame.payload.size()) + header + frame.payload;
}

std::optional<Frame> readFrame(int descriptor, std::int64_t largestPayload, milliseconds patience) {
    const std::optional<std::string> lengths = readBytes(descriptor, 8, patience);
    if (!lengths) return std::nullopt;
    const std::int64_t headerBytes = lengthIn(lengths->substr(0, 4));
    const std::int64_t payloadBytes = lengthIn(lengths->substr(4));
    if (headerBytes > kLargestHeader || payloadBytes > largestPayload) return std::nullopt;
    Json header = parseUntrusted(readBytes(descriptor, headerBytes, patience).value_or(""));
    if (header.is_null()) return std::nullopt;
    std::optional<std::string> payload = readBytes(descriptor, payloadBytes, patience);
    if (!payload) return std::nullopt;
    return Frame{std::move(header), std::move(*payload)};
}

Json parseUntrusted(std::string_view text) {
    // Parsing and destroying take no stack, but copying and printing do.
    Json value = Json::parse(text, nullptr, false);
    if (!value.is_object() || !isShallow(value, 0)) return nullptr;
    return value;
}

}  // namespace danlu::remote
