#include "dataset/sound/resampler.h"

namespace danlu {

Resampler::Resampler(const Input& input, int rate) : m_input(input) {
    AVChannelLayout layout{};
    av_channel_layout_default(&layout, input.channels);
    SwrContext* context = nullptr;
    ffmpeg::require(swr_alloc_set_opts2(&context, &layout, AV_SAMPLE_FMT_FLT, rate, &layout,
                                        static_cast<AVSampleFormat>(input.type), input.rate, 0, nullptr));
    m_context.reset(context);
    ffmpeg::require(swr_init(context));
}

void Resampler::convert(const std::uint8_t** planes, int count, std::vector<float>& samples) {
    const int room = swr_get_out_samples(m_context.get(), count);
    ffmpeg::require(room);
    if (room == 0) return;
    const std::size_t before = samples.size();
    samples.resize(before + static_cast<std::size_t>(room) * m_input.channels);
    auto* output = reinterpret_cast<std::uint8_t*>(samples.data() + before);
    const int made = swr_convert(m_context.get(), &output, room, planes, count);
    ffmpeg::require(made);
    samples.resize(before + static_cast<std::size_t>(made) * m_input.channels);
}

}  // namespace danlu
