#include <webp/demux.h>

#include <vector>

#include "base/error.h"
#include "dataset/media/picture_source.h"
#include "dataset/media/picture_tags.h"

namespace danlu {
namespace {

class AnimatedWebp : public PictureSource {
public:
    explicit AnimatedWebp(fs::path file) : m_file(std::move(file)), m_bytes(readPictureFile(m_file)) {
        const WebPData data{reinterpret_cast<const std::uint8_t*>(m_bytes.data()), m_bytes.size()};
        if (WebPGetInfo(data.bytes, data.size, &m_width, &m_height) == 0) failAsDamaged();
        checkPixels(m_file, m_width, m_height);
        m_decoder.reset(WebPAnimDecoderNew(&data, nullptr));
        if (!m_decoder) failAsDamaged();
        WebPIterator frame{};
        for (int more = WebPDemuxGetFrame(WebPAnimDecoderGetDemuxer(m_decoder.get()), 1, &frame); more != 0;
             more = WebPDemuxNextFrame(&frame)) {
            // Browsers show a frame of 10 ms or less for 100 ms.
            m_milliseconds.push_back(m_milliseconds.back() + (frame.duration <= 10 ? 100 : frame.duration));
        }
    }

    TimedPicture next() override {
        if (WebPAnimDecoderHasMoreFrames(m_decoder.get()) == 0) return {};
        std::uint8_t* pixels = nullptr;
        int end = 0;
        if (WebPAnimDecoderGetNext(m_decoder.get(), &pixels, &end) == 0) failAsDamaged();
        return {pictureOfPixels(pixels, 4 * m_width, m_width, m_height, AV_PIX_FMT_RGBA),
                m_milliseconds.at(m_decoded++) / 1000};
    }

    [[nodiscard]] Appearance appearance(const AVFrame& firstPicture) const override {
        Appearance look = appearanceOf(firstPicture);
        applyPictureTags(m_bytes, look);
        return look;
    }

    [[nodiscard]] Extent extent() const override {
        const int frames = static_cast<int>(m_milliseconds.size()) - 1;
        return {frames, frames > 1 ? m_milliseconds.back() / 1000 : 0, std::hash<std::string>()(m_bytes)};
    }

private:
    [[noreturn]] void failAsDamaged() const { throw InputError("media_damaged", {{"path", m_file.string()}}); }

    fs::path m_file;
    std::string m_bytes;
    int m_width = 0;
    int m_height = 0;
    std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> m_decoder{nullptr, WebPAnimDecoderDelete};
    /// When each frame starts, and when the last one ends.
    std::vector<double> m_milliseconds{0};
    std::size_t m_decoded = 0;
};

}  // namespace

std::unique_ptr<PictureSource> openAnimatedWebp(const fs::path& file) {
    return std::make_unique<AnimatedWebp>(file);
}

}  // namespace danlu
