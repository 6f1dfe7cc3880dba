#include "app/playback/playback.h"

#include <cmath>

#include "base/error.h"
#include "dataset/sound/clip_sound.h"

namespace danlu {
namespace {

/// Hours of sound play in little memory, at the price of a short gap this often.
constexpr double kPieceSeconds = 60;

PlayedSound decodePiece(const SoundRange& range, double from, double seconds) {
    constexpr int kClipRate = 48'000;
    if (!range.isOfClip) return {decodeSound(range.file, range.startSeconds + from, seconds)};
    const StereoSound stereo =
        decodeClipSound(range.file, {range.startSeconds + from, kClipRate, std::llround(seconds * kClipRate)});
    PlayedSound sound{{kClipRate, std::vector<float>(stereo.length())}, std::vector<float>(stereo.length())};
    for (std::size_t index = 0; index < sound.right.size(); ++index) {
        sound.samples[index] = stereo.samples[2 * index];
        sound.right[index] = stereo.samples[2 * index + 1];
    }
    return sound;
}

}  // namespace

Playback::Playback(SoundDevice& device) : m_device(device) {
    m_timer.setInterval(30);
    connect(&m_timer, &QTimer::timeout, this, &Playback::follow);
}

void Playback::setRange(SoundRange range) {
    m_range = std::move(range);
    m_position = 0;
    stop({});
}

void Playback::play() {
    if (m_isPlaying || m_range.file.empty()) return;
    m_device.handTo(*this);
    m_isPlaying = true;
    m_problem.reset();
    fetch();
}

void Playback::pause() {
    if (m_isPlaying) stop({});
}

void Playback::seek(double seconds) {
    m_position = std::max(seconds, 0.0);
    m_isPlaying ? fetch() : Q_EMIT changed();
}

void Playback::fetch() {
    m_background.cancel();
    m_timer.stop();
    m_output.reset();
    m_pieceStart = m_position;
    const double wanted = m_range.seconds > 0 ? std::min(kPieceSeconds, m_range.seconds - m_position) : kPieceSeconds;
    const auto finish = [this] {
        m_position = 0;
        stop({});
        Q_EMIT ended();
    };
    if (wanted < 1e-3) return finish();
    const auto work = [this, finish, range = m_range, from = m_position, wanted](const Background::Task& task) {
        try {
            const auto sound = std::make_shared<PlayedSound>(decodePiece(range, from, wanted));
            task.post([this, sound] {
                m_pieceSeconds = sound->seconds();
                m_output = m_device.open(std::move(*sound));
                m_output ? m_timer.start() : stop(Message{"sound_device_missing"});
            });
        } catch (const std::exception& error) {
            const Message problem = describe(error);
            const bool isPastEnd = from > 0 && problem.code == "recording_no_sound";
            task.post([this, finish, problem, isPastEnd] { isPastEnd ? finish() : stop(problem); });
        }
    };
    m_background.start(work, 1);
    Q_EMIT changed();
}

void Playback::follow() {
    if (m_output->hasFailed()) return stop(Message{"sound_device_missing"});
    if (m_output->hasEnded()) return seek(m_pieceStart + m_pieceSeconds);
    m_position = m_pieceStart + m_output->seconds();
    Q_EMIT changed();
}

void Playback::stop(std::optional<Message> problem) {
    m_background.cancel();
    m_timer.stop();
    m_output.reset();
    m_isPlaying = false;
    m_problem = std::move(problem);
    Q_EMIT changed();
}

}  // namespace danlu
