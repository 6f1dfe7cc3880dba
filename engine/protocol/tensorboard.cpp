#include "protocol/tensorboard.h"

#include <array>
#include <bit>
#include <limits>

// The format is TensorFlow's event.proto and summary.proto inside TFRecord frames. Three messages are less to write
// than a protobuf library is to link: a second one beside LibTorch's aborts at start-up.

#include "job/safekeeping.h"

namespace danlu {
namespace {

template <class Number>
std::string bytesOf(Number number) {
    static_assert(std::endian::native == std::endian::little);
    const auto bytes = std::bit_cast<std::array<char, sizeof(Number)>>(number);
    return {bytes.begin(), bytes.end()};
}

std::string varint(std::uint64_t number) {
    std::string bytes;
    for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
    return bytes + static_cast<char>(number);
}

enum Wire : std::uint8_t { Varint = 0, EightBytes = 1, Delimited = 2, FourBytes = 5 };

std::string field(int number, Wire wire, const std::string& bytes) {
    return varint((number << 3) | wire) + (wire == Delimited ? varint(bytes.size()) : "") + bytes;
}

std::string maskedCrc32c(std::string_view bytes) {
    std::uint32_t crc = ~0U;
    for (const char byte : bytes) {
        crc ^= static_cast<unsigned char>(byte);
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0x82F63B78U);
    }
    return bytesOf(std::rotr(~crc, 15) + 0xA282EAD8U);
}

std::string record(const Json& event, std::uint64_t step, const std::string& what) {
    const std::string body = field(1, EightBytes, bytesOf(event.at("time").get<double>())) +
                             (step > 0 ? field(2, Varint, varint(step)) : "") + what;
    const std::string length = bytesOf(std::uint64_t{body.size()});
    return length + maskedCrc32c(length) + body + maskedCrc32c(body);
}

std::string scalar(const std::string& tag, const Json& value) {
    const float number = value.is_number() ? value.get<float>() : std::numeric_limits<float>::quiet_NaN();
    return field(1, Delimited, field(1, Delimited, tag) + field(2, FourBytes, bytesOf(number)));
}

}  // namespace

std::string tensorBoardRecord(const Json& event) {
    constexpr int kSummary = 5;
    constexpr int kSessionLog = 7;
    const Json& name = event.at("event");
    // A session's START makes TensorBoard drop what it has from that step on.
    if (name == "started")
        return record(event, event.at("from_step").get<int>() + 1,
                      field(kSessionLog, Delimited, field(1, Varint, varint(1))));
    if (name == "validation")
        return record(event, event.at("step"), field(kSummary, Delimited, scalar("validation/loss", event.at("loss"))));
    if (name != "step") return {};
    std::string values;
    for (const std::string key : {"loss", "grad_norm", "learning_rate", "seconds"})
        values += scalar("train/" + key, event.value(key, Json()));
    int device = 0;
    for (const Json& bytes : event.value("peak_bytes", Json::array()))
        values += scalar("peak_bytes/" + std::to_string(device++), bytes);
    return record(event, event.at("step"), field(kSummary, Delimited, values));
}

void TensorBoardLog::write(const Json& event) {
    const std::string bytes = tensorBoardRecord(event);
    if (bytes.empty()) return;
    if (!m_file.is_open()) {
        std::error_code ignored;
        fs::create_directories(m_folder, ignored);
        const std::string name =
            "events.out.tfevents." + std::to_string(event.at("time").get<std::int64_t>()) + ".danlu";
        m_file.open(unusedName(m_folder / name), std::ios::binary);
        constexpr int kFileVersion = 3;
        m_file << record(event, 0, field(kFileVersion, Delimited, "brain.Event:2"));
    }
    m_file << bytes << std::flush;
}

}  // namespace danlu
