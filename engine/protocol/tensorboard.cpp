#include "protocol/tensorboard.h"

#include <array>
#include <bit>

// The format is TensorFlow's event.proto and summary.proto inside TFRecord frames. Three messages are less to write
// than a protobuf library is to link: a second one beside LibTorch's aborts at start-up.

#include "base/overloaded.h"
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

enum WireKind : std::uint8_t { Varint = 0, EightBytes = 1, Delimited = 2, FourBytes = 5 };

std::string field(int number, WireKind wire, const std::string& bytes) {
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

std::string record(double time, std::uint64_t step, const std::string& what) {
    const std::string body =
        field(1, EightBytes, bytesOf(time)) + (step > 0 ? field(2, Varint, varint(step)) : "") + what;
    const std::string length = bytesOf(std::uint64_t{body.size()});
    return length + maskedCrc32c(length) + body + maskedCrc32c(body);
}

std::string scalar(const std::string& tag, double value) {
    return field(1, Delimited, field(1, Delimited, tag) + field(2, FourBytes, bytesOf(static_cast<float>(value))));
}

/// Empty for an event that TensorBoard has no use for.
std::string recordOf(const TimedEvent& timed) {
    constexpr int kSummary = 5;
    constexpr int kSessionLog = 7;
    // A session's START makes TensorBoard drop what it has from that step on.
    const auto ofStart = [&](const RunStarted& started) {
        return record(timed.time, started.fromStep + 1, field(kSessionLog, Delimited, field(1, Varint, varint(1))));
    };
    const auto ofValidation = [&](const Validated& validated) {
        return record(timed.time, validated.step,
                      field(kSummary, Delimited, scalar("validation/loss", validated.loss)));
    };
    const auto ofStep = [&](const StepFinished& step) {
        std::string values = scalar("train/loss", step.loss) + scalar("train/grad_norm", step.gradNorm) +
                             scalar("train/learning_rate", step.learningRate) + scalar("train/seconds", step.seconds);
        int device = 0;
        for (const std::int64_t bytes : step.peakBytes)
            values += scalar("peak_bytes/" + std::to_string(device++), static_cast<double>(bytes));
        return record(timed.time, step.step, field(kSummary, Delimited, values));
    };
    return std::visit(Overloaded{ofStart, ofValidation, ofStep, [](const auto&) { return std::string(); }},
                      timed.event);
}

}  // namespace

void TensorBoardLog::write(const TimedEvent& timed) {
    const std::string bytes = recordOf(timed);
    if (bytes.empty()) return;
    if (!m_file.is_open()) {
        std::error_code ignored;
        fs::create_directories(m_folder, ignored);
        const std::string name =
            "events.out.tfevents." + std::to_string(static_cast<std::int64_t>(timed.time)) + ".danlu";
        m_file.open(unusedName(m_folder / name), std::ios::binary);
        constexpr int kFileVersion = 3;
        m_file << record(timed.time, 0, field(kFileVersion, Delimited, "brain.Event:2"));
    }
    m_file << bytes << std::flush;
}

}  // namespace danlu
