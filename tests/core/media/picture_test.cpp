#include <QTest>
#include <QtEndian>
#include <cmath>

#include "dataset/media/frame_reader.h"
#include "helpers/clips.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {
namespace {

using Colour = std::array<double, 3>;

void makeQuadrants(const fs::path& file, const QString& options = {}) {
    runFfmpeg("-f rawvideo -pix_fmt rgb24 -s 64x32 -i - " + options + " {}", file, quadrants(64, 32));
}

/// Adds an EXIF block to a 64x32 JPEG, PNG or WebP file.
std::string withOrientation(std::string image, char orientation) {
    const auto bytes = [](const char* hex) { return QByteArray::fromHex(hex).toStdString(); };
    const std::string tiff =
        bytes("4d4d002a 00000008 0001 0112 0003 00000001 00") + orientation + bytes("0000 00000000");
    if (image.starts_with("\x89PNG")) return image.insert(33, bytes("0000001a") + "eXIf" + tiff + bytes("00000000"));
    if (!image.starts_with("RIFF")) return image.insert(2, bytes("ffe1 0022 457869660000") + tiff);
    image.insert(12, "VP8X" + bytes("0a000000 08000000 3f0000 1f0000"));
    image += "EXIF" + bytes("1a000000") + tiff;
    qToLittleEndian<quint32>(image.size() - 8, &image[4]);
    return image;
}

/// One 16x16 frame of this R'G'B' in [0, 1], as planar YCbCr by the equations of ITU-T H.273.
QByteArray ycbcr(const Colour& rgb, double kr, double kb, bool fullRange, int bits) {
    const double y = kr * rgb[0] + (1 - kr - kb) * rgb[1] + kb * rgb[2];
    const double cb = (rgb[2] - y) / (2 - 2 * kb);
    const double cr = (rgb[0] - y) / (2 - 2 * kr);
    const Colour full{255 * y, 128 + 255 * cb, 128 + 255 * cr};
    const Colour limited{16 + 219 * y, 128 + 224 * cb, 128 + 224 * cr};
    QByteArray planes;
    for (const double value : fullRange ? full : limited) {
        const auto code = qToLittleEndian(static_cast<quint16>(std::lround(value * (1 << (bits - 8)))));
        planes += QByteArray(reinterpret_cast<const char*>(&code), bits > 8 ? 2 : 1).repeated(16 * 16);
    }
    return planes;
}

/// The HDR signal (ITU-R BT.2100) for linear BT.709 light, where 1 is the reference white of 203 nits.
Colour hdrSignal(const Colour& light, bool isPq) {
    const auto [r, g, b] = light;
    Colour signal{0.6274 * r + 0.3293 * g + 0.0433 * b, 0.0691 * r + 0.9195 * g + 0.0114 * b,
                  0.0164 * r + 0.0880 * g + 0.8956 * b};
    const double luminance = 0.203 * (0.2627 * signal[0] + 0.6780 * signal[1] + 0.0593 * signal[2]);
    for (double& value : signal) {
        const double power = std::pow(value * 0.0203, 0.1593017578125);
        const double pq = std::pow((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power), 78.84375);
        const double scene = 0.203 * value * std::pow(luminance, -0.2 / 1.2);
        const double hlg =
            scene <= 1.0 / 12 ? std::sqrt(3 * scene) : 0.17883277 * std::log(12 * scene - 0.28466892) + 0.55991073;
        value = isPq ? pq : hlg;
    }
    return signal;
}

Rgb srgb(const Colour& light) {
    const auto encode = [](double value) {
        return static_cast<int>(std::lround(255 * (1.055 * std::pow(value, 1 / 2.4) - 0.055)));
    };
    return {encode(light[0]), encode(light[1]), encode(light[2])};
}

QByteArray shown(const Rgb& rgb) {
    return QString("%1 %2 %3").arg(rgb[0]).arg(rgb[1]).arg(rgb[2]).toUtf8();
}

}  // namespace

/// What the model sees in a frame: orientation, crop, transparency and colour.
class PictureTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void imagesAreKnownByTheirContent() {
        for (const std::string extension : {".png", ".jpg", ".webp", ".bmp"}) {
            const Scratch folder;
            makeQuadrants(folder / ("a" + extension));
            const fs::path file = folder / "100%d 猫: 1.JPG";
            fs::rename(folder / ("a" + extension), file);
            const DatasetItem item = scanned(file);
            QVERIFY2(item.usable, extension.c_str());
            QCOMPARE(std::tuple(item.picture.value().width, item.picture.value().height, item.picture.value().frames),
                     std::tuple(64, 32, 1));
            QCOMPARE(quadrantsOf(decodeFrames(file, {1, 15, 31}, 16)), "RGBW");
        }
    }

    void everyExifOrientationIsUpright() {
        for (const std::string name : {"a.jpg", "a.png", "a.webp"}) {
            Scratch folder;
            makeQuadrants(folder / name);
            const std::string plain = readFile(folder / name);
            // From the EXIF standard's table of where the first row and the first column belong.
            char orientation = 1;
            for (const std::string expected : {"RGBW", "GRWB", "WBGR", "BWRG", "RBGW", "BRWG", "WGBR", "GWRB"}) {
                const DatasetItem item = scanned(folder.write(name, withOrientation(plain, orientation)));
                QCOMPARE(item.picture.value().width, orientation >= 5 ? 32 : 64);
                const Bucket bucket =
                    chooseBucket(item.picture.value(), {.width = 64, .height = 32, .frames = 9, .fps = 16}, {});
                QCOMPARE(bucket, (Bucket{1, item.picture.value().height, item.picture.value().width}));
                QCOMPARE(quadrantsOf(decodeFrames(item.path, bucket, 16)), expected);
                QCOMPARE(quadrantsOf(decodeThumbnail(item.path, 32)), expected);
                ++orientation;
            }
        }
    }

    void aPhoneClipIsUpright() {
        Scratch folder;
        makeQuadrants(folder / "a.mp4", "-pix_fmt yuv420p");
        std::string bytes = readFile(folder / "a.mp4");
        // A quarter turn clockwise, as phones write it into the track header (ISO 14496-12).
        const std::array<qint32_be, 5> matrix{qint32_be(0), qint32_be(1 << 16), qint32_be(0), qint32_be(-(1 << 16)),
                                              qint32_be(0)};
        bytes.replace(bytes.find("tkhd") + 44, sizeof matrix, reinterpret_cast<const char*>(matrix.data()),
                      sizeof matrix);
        const DatasetItem item = scanned(folder.write("a.mp4", bytes));
        QCOMPARE(std::pair(item.picture.value().width, item.picture.value().height), std::pair(32, 64));
        QCOMPARE(quadrantsOf(decodeFrames(item.path, {1, 64, 32}, 16)), "BRWG");
        QCOMPARE(quadrantsOf(decodeFrames(item.path, {1, 16, 16}, 16)), "BRWG");
        const Frames thumbnail = decodeThumbnail(item.path, 32);
        QCOMPARE(std::pair(thumbnail.width, thumbnail.height), std::pair(16, 32));
        QCOMPARE(quadrantsOf(thumbnail), "BRWG");
    }

    void widePixelsCountAsAPlayerShowsThem() {
        const Scratch folder;
        makeQuadrants(folder / "a.mp4", "-vf setsar=2");
        QCOMPARE(scanned(folder / "a.mp4").picture.value().width, 128);
    }

    void theCropIsCentredAndNothingIsSquashed() {
        const Scratch folder;
        // A black border, to be cropped away exactly.
        makeQuadrants(folder / "a.png", "-vf pad=128:32:32:0");
        const Frames frames = decodeFrames(folder / "a.png", {1, 32, 64}, 16);
        QCOMPARE(QByteArray(reinterpret_cast<const char*>(frames.rgb_THWC.data()), 3 * 32 * 64), quadrants(64, 32));
    }

    void anySizeCanBeAskedFor() {
        const Scratch folder;
        makeQuadrants(folder / "a.webm", "-s 853x481 -pix_fmt yuv420p -cpu-used 8");
        for (const Bucket bucket : {Bucket{1, 480, 832}, {1, 97, 171}, {1, 1, 1}, {1, 2, 900}, {1, 900, 2}}) {
            const Frames frames = decodeFrames(folder / "a.webm", bucket, 16);
            QCOMPARE(std::ssize(frames.rgb_THWC), 3 * bucket.height * bucket.width);
            if (bucket.height > 2 && bucket.width > 2) QCOMPARE(quadrantsOf(frames), "RGBW");
        }
    }

    void colourUnderZeroAlphaIsNeverExposed_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("options");
        QTest::newRow("PNG") << "a.png" << "";
        QTest::newRow("16-bit PNG") << "a.png" << "-pix_fmt rgba64be";
        QTest::newRow("WebP") << "a.webp" << "-lossless 1";
        QTest::newRow("GIF") << "a.gif" << "-vf split[a][b];[a]palettegen[p];[b][p]paletteuse";
        QTest::newRow("VP9") << "a.webm" << "-pix_fmt yuva420p -lossless 1";
        QTest::newRow("ProRes 4444") << "a.mov" << "-c:v prores_ks -pix_fmt yuva444p10le";
    }

    void colourUnderZeroAlphaIsNeverExposed() {
        QFETCH(QString, name);
        QFETCH(QString, options);
        const Scratch folder;
        const fs::path file = folder / name.toStdString();
        // Opaque black above invisible red. Any tint in the result is that red.
        const QByteArray pixels = QByteArray("\0\0\0\xFF", 4).repeated(512) + QByteArray("\xFF\0\0\0", 4).repeated(512);
        runFfmpeg("-f rawvideo -pix_fmt rgba -s 32x32 -i - " + options + " {}", file, pixels);
        const Frames frames = decodeFrames(file, {1, 9, 9}, 16);
        QVERIFY(difference(pixelOf(frames, 4, 0), {0, 0, 0}) <= 2);
        QCOMPARE(pixelOf(frames, 4, 8), (Rgb{255, 255, 255}));
        // At the edge itself, half-resolution colour has mixed a little red into the visible rows.
        const Rgb edge = pixelOf(frames, 4, 4);
        QVERIFY2(edge[0] - edge[1] <= (name == "a.webm" ? 16 : 2), shown(edge));
    }

    void matricesAndRangesGiveTheSameColour() {
        for (const auto& [matrix, kr, kb] : {std::tuple("bt709", 0.2126, 0.0722), {"smpte170m", 0.299, 0.114}}) {
            for (const auto& [range, bits] : {std::pair("tv", 8), {"pc", 8}, {"tv", 10}}) {
                const Scratch folder;
                const QString tags = QString("-pix_fmt %1 -colorspace %2 -color_range %3")
                                         .arg(bits == 8 ? "yuv444p" : "yuv444p10le", matrix, range);
                runFfmpeg("-f rawvideo -s 16x16 " + tags + " -i - -qp 0 " + tags + " {}", folder / "a.mp4",
                          ycbcr({0.8, 0.2, 0.4}, kr, kb, std::string(range) == "pc", bits));
                const Rgb seen = pixelOf(decodeFrames(folder / "a.mp4", {1, 8, 8}, 16), 4, 4);
                QVERIFY2(difference(seen, {204, 51, 102}) <= 1, tags.toUtf8() + " gave " + shown(seen));
            }
        }
    }

    void anUntaggedClipIsBt709OnlyAboveStandardDefinition() {
        for (const auto& [size, kr, kb] : {std::tuple("1280x720", 0.2126, 0.0722), {"720x576", 0.299, 0.114}}) {
            const Scratch folder;
            runFfmpeg(QString("-f rawvideo -s 16x16 -pix_fmt yuv444p -i - -qp 0 -preset ultrafast -s %1 {}").arg(size),
                      folder / "a.mp4", ycbcr({0.8, 0.2, 0.4}, kr, kb, false, 8));
            QVERIFY2(difference(pixelOf(decodeFrames(folder / "a.mp4", {1, 8, 8}, 16), 4, 4), {204, 51, 102}) <= 1,
                     size);
        }
    }

    void hdrIsToneMappedAndFlagged_data() {
        QTest::addColumn<QString>("transfer");
        QTest::newRow("PQ") << "smpte2084";
        QTest::newRow("HLG") << "arib-std-b67";
    }

    void hdrIsToneMappedAndFlagged() {
        QFETCH(QString, transfer);
        const Scratch folder;
        // Middle grey, a skin tone, reference white, and highlights of 400 and 1000 nits.
        const std::vector<Colour> lights{
            {0.18, 0.18, 0.18}, {0.4, 0.2, 0.12}, {1, 1, 1}, {2, 2, 2}, {4.92, 4.92, 4.92}};
        QByteArray pixels;
        for (const Colour& light : lights)
            pixels += ycbcr(hdrSignal(light, transfer == "smpte2084"), 0.2627, 0.0593, false, 10);
        const QString tags = "-pix_fmt yuv444p10le -colorspace bt2020nc -color_primaries bt2020 -color_trc " + transfer;
        runFfmpeg("-f rawvideo -s 16x16 -r 16 " + tags + " -i - -qp 0 " + tags + " {}", folder / "a.mp4", pixels);

        const DatasetItem item = scanned(folder / "a.mp4");
        QVERIFY(item.usable);
        QCOMPARE(codesOf(item.problems), "media_hdr");
        const Frames frames = decodeFrames(item.path, {5, 8, 8}, 16);
        const auto seen = [&](int frame) { return pixelOf(frames, 4, 4, frame); };
        QVERIFY2(difference(seen(0), srgb(lights[0])) <= 2, shown(seen(0)) + " for " + shown(srgb(lights[0])));
        QVERIFY2(difference(seen(1), srgb(lights[1])) <= 2, shown(seen(1)) + " for " + shown(srgb(lights[1])));
        QVERIFY2(seen(2)[1] > 215 && seen(2)[1] < seen(3)[1] && seen(3)[1] < seen(4)[1], shown(seen(2)));
        QVERIFY2(difference(seen(4), {255, 255, 255}) <= 2, shown(seen(4)));
    }
};

const Suite<PictureTests> kPictureSuite;

}  // namespace danlu::test

#include "picture_test.moc"
