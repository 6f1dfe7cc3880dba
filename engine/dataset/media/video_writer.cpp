#include "dataset/media/video_writer.h"

extern "C" {
#include <libavutil/opt.h>
}

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text_files.h"
#include "dataset/media/picture_source.h"
#include "dataset/sound/soundtrack.h"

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
/// On some processors x264 would otherwise encode the same frames differently from one time to the next.
constexpr const char* kH264Options = "crf=12:x264-params=cpu-independent=1";
constexpr std::array kRecipes{
    Recipe{".mp4", "mp4", "libx264", kH264Options, kToVideo},
    Recipe{".mkv", "matroska", "libx264", kH264Options, kToVideo},
    Recipe{".mov", "mov", "libx264", kH264Options, kToVideo},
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
    if (AVIOContext* bytes = (*muxer)->pb) {
        av_free(bytes->buffer);
        avio_context_free(&bytes);
    }
    avformat_free_context(*muxer);
}

/// Lets FFmpeg write an AtomicFile.
class MuxerOutput {
public:
    explicit MuxerOutput(const fs::path& file) : m_file(file) {}

    AVIOContext* open() {
        constexpr int kBufferBytes = 1 << 16;
        // The bytes are const in some releases of FFmpeg.
        const auto write = [](void* self, auto* bytes, int count) {
            return static_cast<MuxerOutput*>(self)->append(
                {reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(count)});
        };
        const auto seek = [](void* self, std::int64_t offset, int origin) -> std::int64_t {
            return origin == SEEK_SET ? static_cast<MuxerOutput*>(self)->m_position = offset : -1;
        };
        auto* buffer = static_cast<unsigned char*>(allocated(av_malloc(kBufferBytes)));
        return allocated(avio_alloc_context(buffer, kBufferBytes, 1, this, nullptr, write, seek));
    }

    /// Throws what went wrong in writing, or else what FFmpeg's status says.
    void check(int status) const {
        if (m_failure) std::rethrow_exception(m_failure);
        require(status);
    }

    void commit() { m_file.commit(); }

private:
    /// No exception may pass through FFmpeg.
    int append(std::string_view bytes) try {
        m_file.writeAt(m_position, bytes);
        m_position += std::ssize(bytes);
        return static_cast<int>(bytes.size());
    } catch (...) {
        m_failure = std::current_exception();
        return AVERROR(EIO);
    }

    AtomicFile m_file;
    std::int64_t m_position = 0;
    std::exception_ptr m_failure;
};

ffmpeg::Codec openEncoder(const Recipe& recipe, const AVFrame& sample, AVRational timeBase, bool hasGlobalHeader) {
    const AVCodec* codec = avcodec_find_encoder_by_name(recipe.encoder);
    if (codec == nullptr) throw InputError("video_encoder_missing", {{"encoder", recipe.encoder}});
    ffmpeg::Codec context(allocated(avcodec_alloc_context3(codec)));
    context->width = sample.width;
    context->height = sample.height;
    context->pix_fmt = static_cast<AVPixelFormat>(sample.format);
    context->color_range = sample.color_range;
    context->colorspace = sample.colorspace;
    context->color_primaries = sample.color_primaries;
    context->color_trc = sample.color_trc;
    context->time_base = timeBase;
    context->framerate = av_inv_q(timeBase);
    if (hasGlobalHeader) context->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    require(av_set_options_string(context.get(), recipe.options, "=", ":"));
    require(avcodec_open2(context.get(), codec, nullptr));
    return context;
}

/// Encodes pictures into a file.
class Encoder {
public:
    Encoder(const fs::path& file, const Recipe& recipe, const AVFrame& sample, AVRational timeBase, Soundtrack* sound)
        : m_output(file), m_sound(sound) {
        AVFormatContext* muxer = nullptr;
        require(avformat_alloc_output_context2(&muxer, nullptr, recipe.muxer, nullptr));
        m_muxer.reset(muxer);
        muxer->pb = m_output.open();

        m_codec = openEncoder(recipe, sample, timeBase, (muxer->oformat->flags & AVFMT_GLOBALHEADER) != 0);
        m_stream = allocated(avformat_new_stream(muxer, nullptr));
        require(avcodec_parameters_from_context(m_stream->codecpar, m_codec.get()));
        m_stream->time_base = timeBase;
        m_stream->avg_frame_rate = m_codec->framerate;
        if (m_sound != nullptr) m_sound->addTo(*muxer);
        m_output.check(avformat_write_header(muxer, nullptr));
    }

    void add(const AVFrame* picture) {
        if (m_sound != nullptr) {
            const auto until = picture == nullptr
                                   ? std::nullopt
                                   : std::optional(static_cast<double>(picture->pts) * av_q2d(m_codec->time_base));
            m_sound->encodeUntil(
                until, [this](AVPacket* each) { m_output.check(av_interleaved_write_frame(m_muxer.get(), each)); });
        }
        require(avcodec_send_frame(m_codec.get(), picture));
        const ffmpeg::Packet packet(allocated(av_packet_alloc()));
        int status = 0;
        while ((status = avcodec_receive_packet(m_codec.get(), packet.get())) == 0) {
            packet->duration = 1;  // Without it, players drop the last frame.
            av_packet_rescale_ts(packet.get(), m_codec->time_base, m_stream->time_base);
            m_output.check(av_interleaved_write_frame(m_muxer.get(), packet.get()));
        }
        if (status != AVERROR(EAGAIN) && status != AVERROR_EOF) require(status);
    }

    void finish() {
        add(nullptr);
        m_output.check(av_write_trailer(m_muxer.get()));
        m_output.commit();
    }

private:
    MuxerOutput m_output;
    Soundtrack* m_sound;
    std::unique_ptr<AVFormatContext, ffmpeg::Releaser<discardMuxer>> m_muxer;
    ffmpeg::Codec m_codec;
    AVStream* m_stream = nullptr;
};

}  // namespace

void checkVideoExtension(const fs::path& file) {
    recipeFor(file);
}

bool canHoldSound(const fs::path& file) {
    const Recipe& recipe = recipeFor(file);
    return !recipe.isStill && recipe.extension != ".gif";
}

void writeVideo(const fs::path& file, const Frames& frames, const StereoSound* sound) {
    checkVideoExtension(file);
    if (frames.rgb_THWC.empty() ||
        frames.rgb_THWC.size() != std::size_t{3} * frames.count * frames.height * frames.width) {
        throw std::invalid_argument("The frames' pixels do not match their size");
    }
    const std::size_t frameBytes = frames.rgb_THWC.size() / frames.count;
    const auto track = sound != nullptr ? std::make_unique<Soundtrack>(*sound) : nullptr;
    writeVideo(file, frames, [&](int index) { return &frames.rgb_THWC[index * frameBytes]; }, track.get());
}

void writeVideo(const fs::path& file, const Frames& shape, const std::function<const std::uint8_t*(int)>& pixelsAt,
                Soundtrack* sound) {
    const Recipe& recipe = recipeFor(file);
    if (!canHoldSound(file)) sound = nullptr;
    const int count = recipe.isStill ? 1 : shape.count;
    if (count > 1 && !(shape.fps > 0)) throw std::invalid_argument("The frame rate must be positive");
    ffmpeg::silence();

    std::string filters = recipe.filters;
    // Colour at half resolution, which every player reads, needs even sides.
    const std::size_t halved = filters.find("yuv420p");
    if (halved != std::string::npos && (shape.width % 2 != 0 || shape.height % 2 != 0)) {
        filters.replace(halved, 7, "yuv444p");
    }
    const AVRational timeBase = av_inv_q(av_d2q(shape.fps > 0 ? shape.fps : 1, 65535));
    const auto pictureAt = [&](int index) {
        ffmpeg::Picture picture =
            pictureOfPixels(pixelsAt(index), 3 * shape.width, shape.width, shape.height, AV_PIX_FMT_RGB24);
        picture->pts = index;
        return picture;
    };
    ffmpeg::FilterChain chain(*pictureAt(0), timeBase, filters);
    std::unique_ptr<Encoder> encoder;  // Made once the filters have said what they give.
    for (int index = 0; index <= count; ++index) {
        chain.push(index < count ? pictureAt(index).get() : nullptr);
        while (const ffmpeg::Picture picture = chain.pull()) {
            if (!encoder) encoder = std::make_unique<Encoder>(file, recipe, *picture, timeBase, sound);
            encoder->add(picture.get());
        }
    }
    if (!encoder) throw std::logic_error("The filters gave no picture");
    encoder->finish();
}

std::string jpegOf(const Frames& frames, int index) {
    constexpr AVRational kTimeBase{1, 1};
    ffmpeg::silence();
    const int rowBytes = 3 * frames.width;
    const std::uint8_t* pixels = &frames.rgb_THWC[static_cast<std::size_t>(index) * frames.height * rowBytes];
    const ffmpeg::Picture source = pictureOfPixels(pixels, rowBytes, frames.width, frames.height, AV_PIX_FMT_RGB24);
    source->pts = 0;
    ffmpeg::FilterChain chain(*source, kTimeBase, kToJpeg);
    chain.push(source.get());
    const ffmpeg::Picture picture = chain.pull();
    if (!picture) throw std::logic_error("The filters gave no picture");
    const ffmpeg::Codec codec = openEncoder(recipeFor("frame.jpg"), *picture, kTimeBase, /*hasGlobalHeader=*/false);
    const ffmpeg::Packet packet(allocated(av_packet_alloc()));
    require(avcodec_send_frame(codec.get(), picture.get()));
    require(avcodec_receive_packet(codec.get(), packet.get()));
    return {reinterpret_cast<const char*>(packet->data), static_cast<std::size_t>(packet->size)};
}

}  // namespace danlu
