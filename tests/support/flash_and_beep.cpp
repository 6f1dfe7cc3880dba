#include "support/flash_and_beep.h"

#include <QProcess>
#include <algorithm>
#include <cmath>
#include <cstring>

namespace danlu::test {
namespace {

QByteArray outputOfFfmpeg(const QStringList& arguments) {
    QProcess ffmpeg;
    ffmpeg.start("ffmpeg", QStringList{"-v", "error", "-y", "-nostdin"} + arguments);
    if (!ffmpeg.waitForFinished(-1) || ffmpeg.exitCode() != 0)
        throw std::runtime_error("ffmpeg failed: " + ffmpeg.readAllStandardError().toStdString());
    return ffmpeg.readAllStandardOutput();
}

}  // namespace

fs::path FlashAndBeep::write(const fs::path& file) const {
    const QString pictures =
        QString("color=0x203040:s=32x32:r=%1:d=%2,drawbox=c=white:t=fill:enable='between(t,%3,%4)'")
            .arg(fps)
            .arg(seconds)
            .arg(moment - 1e-3)
            .arg(moment + 0.2);
    QStringList channels;
    for (const double level : levels) {
        channels << QString("%1*sin(2000*PI*t)*between(t,%2,%3)")
                        .arg(level / 2)
                        .arg(moment - soundDelay)
                        .arg(moment - soundDelay + 0.2);
    }
    const QString sound = QString("aevalsrc='%1':s=%2:d=%3").arg(channels.join('|')).arg(rate).arg(soundSeconds);
    QStringList arguments{"-itsoffset", QString::number(std::max(0.0, -soundDelay)), "-f", "lavfi", "-i", pictures};
    if (!levels.empty())
        arguments << "-itsoffset" << QString::number(std::max(0.0, soundDelay)) << "-f" << "lavfi" << "-i" << sound;
    arguments << "-vsync" << "passthrough" << "-g" << "24" << options.split(' ', Qt::SkipEmptyParts)
              << QString::fromStdString(file.string());
    makeFolder(file.parent_path());
    outputOfFfmpeg(arguments);
    return file;
}

QByteArray decodeWithFfmpeg(const fs::path& file, const QString& options) {
    return outputOfFfmpeg(QStringList{"-i", QString::fromStdString(file.string())} << options.split(' ') << "-");
}

std::vector<float> stereoByFfmpeg(const fs::path& file, int rate) {
    const QByteArray bytes = decodeWithFfmpeg(
        file, QString("-af aresample=%1:async=1:min_hard_comp=0.005:first_pts=0 -ac 2 -f f32le").arg(rate));
    std::vector<float> samples(bytes.size() / sizeof(float));
    std::memcpy(samples.data(), bytes.constData(), samples.size() * sizeof(float));
    return samples;
}

double flashByFfmpeg(const fs::path& file, int fps) {
    const QByteArray levels =
        decodeWithFfmpeg(file, QString("-vf fps=%1:start_time=0,scale=1:1 -pix_fmt gray -f rawvideo").arg(fps));
    const auto isBright = [](char level) { return static_cast<unsigned char>(level) > 160; };
    const std::ptrdiff_t first = std::ranges::find_if(levels, isBright) - levels.begin();
    return first == std::ssize(levels) ? -1 : static_cast<double>(first) / fps;
}

double beepIn(std::span<const float> stereo, int rate) {
    const auto first = std::ranges::find_if(stereo, [](float sample) { return std::abs(sample) > 0.15F; });
    return first == stereo.end() ? -1 : static_cast<double>(first - stereo.begin()) / 2 / rate;
}

double peakOfSide(std::span<const float> stereo, int side) {
    float peak = 0;
    for (std::size_t index = side; index < stereo.size(); index += 2) peak = std::max(peak, std::abs(stereo[index]));
    return peak;
}

}  // namespace danlu::test
