#include "dataset/media/video_writer.h"

extern "C" {
#include <libavutil/opt.h>
}

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/media/picture_source.h"

namespace danlu {
namespace {

using ffmpeg::allocated;
using ffmpeg::require;

struct Recipe {
    std::string_view extension;
    const char* muxer;
    const char* encoder;
    const char* options;
    const char* filters;
    bool isStill = false;
};

constexpr const char* kToVideo =
    "scale=out_color_matrix=bt709:out_range=tv:flags=bicubic+accurate_rnd+full_chroma_inp,format=yuv420p,"
    "setparams=range=tv:colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1";
constexpr const char* kToJpeg = "scale=out_color_matrix=bt601:flags=accurate_rnd,format=yuvj444p,setparams=range=pc";
constexpr const char* kToGif = "split[a][b];[a]palettegen=reserve_transparent=0[colours];[b][colours]paletteuse";
constexpr std::array kRecipes{
    Recipe{".mp4", "mp4", "libx264", "crf=12", kToVideo},
    Recipe{".mkv", "matroska", "libx264", "crf=12", kToVideo},
    Recipe{".mov", "mov", "libx264", "crf=12", kToVideo},
    Recipe{".webm", "webm", "libvpx-vp9", "crf=15:b=0:cpu-used=4", kToVideo},
    Recipe{".gif", "gif", "gif", "", kToGif},
    Recipe{".png", "image2pipe", "png", "", "format=rgb24", true},
    Recipe{".jpg", "image2pipe", "mjpeg", "qmin=2:qmax=2", kToJpeg, true},
    Recipe{".jpeg", "image2pipe", "mjpeg", "qmin=2:qmax=2", kToJpeg, true},
};

const Recipe& recipeFor(const fs::path& file) {
    const auto* recipe = std::ranges::find(kRecipes, extensionOf(file), &Recipe::extension);
    if (recipe == kRecipes.end()) throw InputError("video_extension_unknown", {{"path", file.string()}});
    return *recipe;
}

void discardMuxer(AVFormatContext** muxer) {
    std::uint8_t* bytes = nullptr;
    avio_close_dyn_buf((*muxer)->pb, &bytes);
    av_free(bytes);
    avformat_free_context(*muxer);
}

/// Encodes pictures into a file's bytes, in memory.
class Encoder {
public:
    Encoder(const Recipe& recipe, const AVFrame& sample, AVRational timeBase) {
        const AVCodec* codec = avcodec_find_encoder_by_name(recipe.encoder);
        if (codec == nullptr) throw InputError("video_encoder_missing", {{"encoder", recipe.encoder}});
        AVFormatContext* muxer = nullptr;
        require(avformat_alloc_output_context2(&muxer, nullptr, recipe.muxer, nullptr));
        m_muxer.reset(muxer);
        require(avio_open_dyn_buf(&muxer->pb));

        m_codec.reset(allocated(avcodec_alloc_context3(codec)));
        m_codec->width = sample.width;
        m_codec->height = sample.height;
        m_codec->pix_fmt = static_cast<AVPixelFormat>(sample.format);
        m_codec->color_range = sample.color_range;
        m_codec->colorspace = sample.colorspace;
        m_codec->color_primaries = sample.color_primaries;
        m_codec->color_trc = sample.color_trc;
        m_codec->time_base = timeBase;
        m_codec->framerate = av_inv_q(timeBase);
        if ((muxer->oformat->flags & AVFMT_GLOBALHEADER) != 0) m_codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
        require(av_set_options_string(m_codec.get(), recipe.options, "=", ":"));
        require(avcodec_open2(m_codec.get(), codec, nullptr));

        m_stream = allocated(avformat_new_stream(muxer, nullptr));
        require(avcodec_parameters_from_context(m_stream->codecpar, m_codec.get()));
        m_stream->time_base = timeBase;
        m_stream->avg_frame_rate = m_codec->framerate;
        require(avformat_write_header(muxer, nullptr));
    }

    void add(const AVFrame* picture) {
        require(avcodec_send_frame(m_codec.get(), picture));
        const ffmpeg::Packet packet(allocated(av_packet_alloc()));
        int status = 0;
        while ((status = avcodec_receive_packet(m_codec.get(), packet.get())) == 0) {
            packet->duration = 1;  // Without it, players drop the last frame.
            av_packet_rescale_ts(packet.get(), m_codec->time_base, m_stream->time_base);
            require(av_interleaved_write_frame(m_muxer.get(), packet.get()));
        }
        if (status != AVERROR(EAGAIN) && status != AVERROR_EOF) require(status);
    }

    /// The bytes live as long as the encoder.
    std::string_view finish() {
        add(nullptr);
        require(av_write_trailer(m_muxer.get()));
        std::uint8_t* bytes = nullptr;
        const int size = avio_get_dyn_buf(m_muxer->pb, &bytes);
        return {reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(size)};
    }

private:
    std::unique_ptr<AVFormatContext, ffmpeg::Releaser<discardMuxer>> m_muxer;
    ffmpeg::Codec m_codec;
    AVStream* m_stream = nullptr;
};

ffmpeg::Picture pictureAt(const Frames& frames, int index) {
    const int rowBytes = 3 * frames.width;
    const std::uint8_t* pixels = &frames.rgb_THWC[static_cast<std::size_t>(index) * frames.height * rowBytes];
    ffmpeg::Picture picture = pictureOfPixels(pixels, rowBytes, frames.width, frames.height, AV_PIX_FMT_RGB24);
    picture->pts = index;
    return picture;
}

}  // namespace

void checkVideoExtension(const fs::path& file) {
    recipeFor(file);
}

void writeVideo(const fs::path& file, const Frames& frames) {
    const Recipe& recipe = recipeFor(file);
    if (frames.rgb_THWC.empty() ||
        frames.rgb_THWC.size() != std::size_t{3} * frames.count * frames.height * frames.width) {
        throw std::invalid_argument("The frames' pixels do not match their size");
    }
    const int count = recipe.isStill ? 1 : frames.count;
    if (count > 1 && !(frames.fps > 0)) throw std::invalid_argument("The frame rate must be positive");
    ffmpeg::silence();

    std::string filters = recipe.filters;
    // Colour at half resolution, which every player reads, needs even sides.
    const std::size_t halved = filters.find("yuv420p");
    if (halved != std::string::npos && (frames.width % 2 != 0 || frames.height % 2 != 0)) {
        filters.replace(halved, 7, "yuv444p");
    }
    const AVRational timeBase = av_inv_q(av_d2q(frames.fps > 0 ? frames.fps : 1, 65535));
    ffmpeg::FilterChain chain(*pictureAt(frames, 0), timeBase, filters);
    std::unique_ptr<Encoder> encoder;  // Made once the filters have said what they give.
    for (int index = 0; index <= count; ++index) {
        chain.push(index < count ? pictureAt(frames, index).get() : nullptr);
        while (const ffmpeg::Picture picture = chain.pull()) {
            if (!encoder) encoder = std::make_unique<Encoder>(recipe, *picture, timeBase);
            encoder->add(picture.get());
        }
    }
    if (!encoder) throw std::logic_error("The filters gave no picture");
    writeFileAtomically(file, encoder->finish());
}

std::string jpegOf(const Frames& frames, int index) {
    constexpr AVRational kTimeBase{1, 1};
    ffmpeg::silence();
    const ffmpeg::Picture source = pictureAt(frames, index);
    ffmpeg::FilterChain chain(*source, kTimeBase, kToJpeg);
    chain.push(source.get());
    const ffmpeg::Picture picture = chain.pull();
    if (!picture) throw std::logic_error("The filters gave no picture");
    Encoder encoder(recipeFor("frame.jpg"), *picture, kTimeBase);
    encoder.add(picture.get());
    return std::string(encoder.finish());
}

}  // namespace danlu
