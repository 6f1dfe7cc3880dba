#include "app/playback/sound_output.h"

#include <QAudioSink>
#include <QBuffer>
#include <QElapsedTimer>
#include <QMediaDevices>

#include "dataset/sound/sound_rate.h"

namespace danlu {
namespace {

class DeviceOutput : public SoundOutput {
public:
    DeviceOutput(const QAudioDevice& device, const QAudioFormat& format, const PlayedSound& sound)
        : m_seconds(sound.seconds()), m_sink(device, format) {
        // Qt drops what the device still holds when the bytes end, so they end in silence.
        const qsizetype frames = std::ssize(sound.samples) + format.sampleRate();
        QByteArray bytes(frames * format.bytesPerFrame(), '\0');
        auto* next = reinterpret_cast<std::int16_t*>(bytes.data());
        for (std::size_t index = 0; index < sound.samples.size(); ++index, next += format.channelCount()) {
            const float left = sound.samples[index];
            const float right = sound.right.empty() ? left : sound.right[index];
            std::fill_n(next, format.channelCount(), asSixteenBits((left + right) / 2));
            if (format.channelCount() < 2) continue;
            next[0] = asSixteenBits(left);
            next[1] = asSixteenBits(right);
        }
        m_bytes.setData(bytes);
        m_bytes.open(QIODevice::ReadOnly);
        constexpr qint64 kBufferMicroseconds = 150'000;
        m_sink.setBufferSize(format.bytesForDuration(kBufferMicroseconds));
        m_sink.start(&m_bytes);
        m_clock.start();
    }
    ~DeviceOutput() override { m_sink.reset(); }
    DeviceOutput(const DeviceOutput&) = delete;
    DeviceOutput& operator=(const DeviceOutput&) = delete;

    /// The sink counts in jumps, and on some systems what it has merely been handed.
    [[nodiscard]] double seconds() const override {
        return std::min({m_seconds, static_cast<double>(m_sink.processedUSecs()) / 1e6,
                         static_cast<double>(m_clock.elapsed()) / 1e3});
    }
    [[nodiscard]] bool hasEnded() const override {
        return m_bytes.atEnd() || m_sink.processedUSecs() / 1e6 > m_seconds + 0.3;
    }
    [[nodiscard]] bool hasFailed() const override {
        return m_sink.error() != QAudio::NoError && m_sink.error() != QAudio::UnderrunError;
    }

private:
    double m_seconds;
    QBuffer m_bytes;
    QAudioSink m_sink;
    QElapsedTimer m_clock;
};

}  // namespace

std::unique_ptr<SoundOutput> openDefaultOutput(PlayedSound sound) {
    const QAudioDevice device = QMediaDevices::defaultAudioOutput();
    if (device.isNull()) return nullptr;
    QAudioFormat format;
    format.setSampleFormat(QAudioFormat::Int16);
    format.setSampleRate(sound.rate);
    format.setChannelCount(sound.right.empty() ? 1 : 2);
    if (!device.isFormatSupported(format)) {
        format = device.preferredFormat();
        format.setSampleFormat(QAudioFormat::Int16);
    }
    if (!format.isValid()) return nullptr;
    const auto converted = [&](std::vector<float>& side) {
        return side.empty() ? Sound() : atRate({sound.rate, std::move(side)}, format.sampleRate());
    };
    const PlayedSound played{{format.sampleRate(), converted(sound.samples).samples}, converted(sound.right).samples};
    auto output = std::make_unique<DeviceOutput>(device, format, played);
    return output->hasFailed() ? nullptr : std::move(output);
}

}  // namespace danlu
