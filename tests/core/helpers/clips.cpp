#include "helpers/clips.h"

#include <QProcess>
#include <algorithm>
#include <stdexcept>

namespace danlu::test {
namespace {

// A frame's number is written in black and white bands, which survive any codec.
constexpr int kSide = 32;
constexpr int kBits = 8;
constexpr int kBandHeight = kSide / kBits;

constexpr std::array<Rgb, 4> kQuadrantColours{{{255, 0, 0}, {0, 255, 0}, {0, 0, 255}, {255, 255, 255}}};

}  // namespace

QByteArray runFfmpeg(const QString& arguments, const fs::path& file, const QByteArray& input) {
    QStringList list = ("-v error -y " + arguments).split(' ', Qt::SkipEmptyParts);
    list.replaceInStrings("{}", QString::fromStdString(file.string()));
    QProcess program;
    program.start("ffmpeg", list);
    program.write(input);
    program.closeWriteChannel();
    if (!program.waitForFinished(-1)) throw std::runtime_error("These tests need the ffmpeg program");
    if (program.exitCode() != 0) throw std::runtime_error(program.readAllStandardError().toStdString());
    return program.readAllStandardOutput();
}

void makeNumberedClip(const fs::path& file, int frames, double fps, const QString& options) {
    QByteArray pixels;
    for (int number = 0; number < frames; ++number) {
        for (int bit = 0; bit < kBits; ++bit)
            pixels.append(kBandHeight * kSide, (number >> bit) % 2 == 1 ? '\xFF' : '\0');
    }
    runFfmpeg(QString("-f rawvideo -pix_fmt gray -s 32x32 -r %1 -i - %2 {}").arg(fps).arg(options), file, pixels);
}

std::vector<int> numbersOf(const Frames& frames) {
    std::vector<int> numbers(frames.count);
    for (int frame = 0; frame < frames.count; ++frame) {
        for (int bit = 0; bit < kBits; ++bit) {
            if (pixelOf(frames, kSide / 2, bit * kBandHeight + 2, frame)[1] > 128) numbers[frame] += 1 << bit;
        }
    }
    return numbers;
}

QByteArray quadrants(int width, int height) {
    QByteArray pixels;
    for (int y = 0; y < height; ++y) {
        for (int x = 0; x < width; ++x) {
            for (const int value : kQuadrantColours.at(2 * (2 * y / height) + 2 * x / width)) {
                pixels.append(static_cast<char>(value));
            }
        }
    }
    return pixels;
}

std::string quadrantsOf(const Frames& frames) {
    std::string letters;
    for (const int y : {frames.height / 4, 3 * frames.height / 4}) {
        for (const int x : {frames.width / 4, 3 * frames.width / 4}) {
            const Rgb seen = pixelOf(frames, x, y);
            const auto* match = std::ranges::find_if(kQuadrantColours,
                                                     [&](const Rgb& colour) { return difference(colour, seen) < 40; });
            letters += std::string_view("RGBW?").at(match - kQuadrantColours.begin());
        }
    }
    return letters;
}

Rgb pixelOf(const Frames& frames, int x, int y, int frame) {
    const int at = 3 * ((frame * frames.height + y) * frames.width + x);
    return {frames.rgb_THWC.at(at), frames.rgb_THWC.at(at + 1), frames.rgb_THWC.at(at + 2)};
}

int difference(const Rgb& a, const Rgb& b) {
    return std::max({std::abs(a[0] - b[0]), std::abs(a[1] - b[1]), std::abs(a[2] - b[2])});
}

std::string codesOf(const std::vector<Message>& problems) {
    std::string codes;
    for (const Message& problem : problems) codes += (codes.empty() ? "" : " ") + problem.code;
    return codes;
}

DatasetItem scanned(const fs::path& file) {
    writeFileAtomically(fs::path(file).replace_extension(".txt"), "a caption");
    for (const DatasetItem& item : scanDataset(file.parent_path()).items) {
        if (item.path == file) return item;
    }
    throw std::runtime_error("The scan missed " + file.string());
}

}  // namespace danlu::test
