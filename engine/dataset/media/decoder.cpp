#include "dataset/media/decoder.h"

extern "C" {
#include <libavutil/cpu.h>
}

#include <algorithm>

#include "base/error.h"
#include "dataset/limits.h"

namespace danlu {
namespace {

const AVCodec* findDecoder(const AVStream& stream) {
    const AVCodecID id = stream.codecpar->codec_id;
    // FFmpeg's own VP8 and VP9 decoders drop WebM's alpha, and so would show the colour that it hides.
    if (av_dict_get(stream.metadata, "alpha_mode", nullptr, 0) != nullptr) {
        if (id == AV_CODEC_ID_VP8) return avcodec_find_decoder_by_name("libvpx");
        if (id == AV_CODEC_ID_VP9) return avcodec_find_decoder_by_name("libvpx-vp9");
    }
    return avcodec_find_decoder(id);
}

}  // namespace

Decoder::Decoder(Container& container, Decoding decoding) : m_container(&container) {
    const AVStream& stream = container.stream();
    const std::string path = container.file().string();
    const AVCodec* codec = findDecoder(stream);
    if (codec == nullptr) {
        throw InputError("media_unsupported", {{"path", path}, {"kind", avcodec_get_name(stream.codecpar->codec_id)}});
    }
    checkPixels(container.file(), stream.codecpar->width, stream.codecpar->height);
    m_codec.reset(ffmpeg::allocated(avcodec_alloc_context3(codec)));
    ffmpeg::require(avcodec_parameters_to_context(m_codec.get(), stream.codecpar));
    m_codec->pkt_timebase = stream.time_base;
    m_codec->max_pixels = kMostPixels;
    // Otherwise the lost part of a cut-off image is silently filled in. For TIFF, it would refuse any unknown tag too.
    if (container.isStill() && codec->id != AV_CODEC_ID_TIFF) m_codec->err_recognition = AV_EF_EXPLODE;
    if (decoding == Decoding::Hasty) {
        // Each thread holds a frame of its own.
        constexpr int kMostDecodingThreads = 8;
        m_codec->thread_count = std::min(av_cpu_count(), kMostDecodingThreads);
        m_codec->skip_loop_filter = AVDISCARD_ALL;
    }
    if (avcodec_open2(m_codec.get(), codec, nullptr) < 0) container.failAsDamaged();
}

TimedPicture Decoder::next() {
    ffmpeg::Picture picture(ffmpeg::allocated(av_frame_alloc()));
    int status = 0;
    while ((status = avcodec_receive_frame(m_codec.get(), picture.get())) == AVERROR(EAGAIN)) feed();
    if (status == AVERROR_EOF) return {};
    if (status < 0 || picture->decode_error_flags != 0) m_container->failAsDamaged();

    // The last pictures of an AVI file come without a stamp.
    const std::int64_t stamp = picture->best_effort_timestamp;
    const double seconds = stamp == AV_NOPTS_VALUE ? m_lastSeconds + m_lastStep
                                                   : static_cast<double>(stamp) * av_q2d(m_codec->pkt_timebase);
    m_lastStep = seconds - m_lastSeconds;
    m_lastSeconds = seconds;
    return {std::move(picture), seconds};
}

bool Decoder::seek(double seconds) {
    if (!m_container->seek(seconds)) return false;
    avcodec_flush_buffers(m_codec.get());
    return true;
}

void Decoder::feed() {
    if (avcodec_send_packet(m_codec.get(), m_container->next().get()) < 0) m_container->failAsDamaged();
}

}  // namespace danlu
