#include "dataset/media/picture_source.h"

extern "C" {
#include <libavutil/imgutils.h>
}

#include <algorithm>
#include <array>

#include "base/error.h"
#include "dataset/limits.h"
#include "dataset/media/picture_tags.h"

namespace danlu {
namespace {

class FfmpegSource : public PictureSource {
public:
    FfmpegSource(const fs::path& file, Decoding decoding) : m_container(file), m_decoder(m_container, decoding) {}

    TimedPicture next() override { return m_decoder.next(); }

    [[nodiscard]] Appearance appearance(const AVFrame& firstPicture) const override {
        Appearance look = appearanceOf(m_container.stream(), firstPicture);
        const AVCodecID codec = m_container.stream().codecpar->codec_id;
        if (m_container.isStill() && codec != AV_CODEC_ID_MJPEG)
            applyPictureTags(readPictureFile(m_container.file()), look);
        return look;
    }

    [[nodiscard]] Extent extent() const override {
        return {m_container.frames(), m_container.seconds(), m_container.contentHash()};
    }

    void readRest() override { m_container.readRest(); }
    [[nodiscard]] bool canSeek() const override { return m_container.canSeek(); }
    bool seek(double seconds) override { return m_decoder.seek(seconds); }

private:
    Container m_container;
    Decoder m_decoder;
};

bool isAnimatedWebp(std::string_view head) {
    constexpr std::size_t kFlagsOffset = 20;
    constexpr unsigned kAnimationFlag = 2;
    return head.starts_with("RIFF") && head.find("WEBPVP8X") == 8 && head.size() > kFlagsOffset &&
           (static_cast<unsigned>(head[kFlagsOffset]) & kAnimationFlag) != 0;
}

/// A moving AVIF has the brand "avis", and is an MP4 file to FFmpeg.
bool isHeifStill(std::string_view head) {
    constexpr auto kBrands = std::to_array<std::string_view>({"avif", "heic", "heix", "heim", "heis", "mif1", "mif2"});
    return head.find("ftyp") == 4 && std::ranges::count(kBrands, head.substr(8, 4)) > 0;
}

}  // namespace

std::unique_ptr<PictureSource> PictureSource::open(const fs::path& file, Decoding decoding) {
    const std::string head = MediaFile(file).peek(0, 32);
    if (isAnimatedWebp(head)) return openAnimatedWebp(file);
    return isHeifStill(head) ? openHeif(file) : std::make_unique<FfmpegSource>(file, decoding);
}

TimedPicture firstPicture(PictureSource& source, const fs::path& file) {
    TimedPicture first = source.next();
    if (!first.picture) throw InputError("media_damaged", {{"path", file.string()}});
    return first;
}

std::string readPictureFile(const fs::path& file) {
    return readFile(file, kMostPictureBytes);
}

ffmpeg::Picture pictureOfPixels(const std::uint8_t* pixels, int rowBytes, int width, int height, AVPixelFormat format) {
    ffmpeg::Picture picture(ffmpeg::allocated(av_frame_alloc()));
    picture->width = width;
    picture->height = height;
    picture->format = format;
    ffmpeg::require(av_frame_get_buffer(picture.get(), 0));
    av_image_copy_plane(picture->data[0], picture->linesize[0], pixels, rowBytes,
                        av_image_get_linesize(format, width, 0), height);
    return picture;
}

}  // namespace danlu
