#include "dataset/sound/downmix.h"

#include <numbers>

namespace danlu {
namespace {

/// As ITU-R BS.775 folds surround sound down: the centre and the surrounds 3 decibels lower, and no subwoofer.
std::array<float, 2> shareOf(AVChannel channel) {
    constexpr float kLower = std::numbers::sqrt2_v<float> / 2;
    switch (channel) {
        case AV_CHAN_FRONT_LEFT:
        case AV_CHAN_FRONT_LEFT_OF_CENTER:
        case AV_CHAN_STEREO_LEFT:
            return {1, 0};
        case AV_CHAN_FRONT_RIGHT:
        case AV_CHAN_FRONT_RIGHT_OF_CENTER:
        case AV_CHAN_STEREO_RIGHT:
            return {0, 1};
        case AV_CHAN_FRONT_CENTER:
            return {kLower, kLower};
        case AV_CHAN_BACK_LEFT:
        case AV_CHAN_SIDE_LEFT:
        case AV_CHAN_WIDE_LEFT:
        case AV_CHAN_TOP_FRONT_LEFT:
        case AV_CHAN_TOP_BACK_LEFT:
            return {kLower, 0};
        case AV_CHAN_BACK_RIGHT:
        case AV_CHAN_SIDE_RIGHT:
        case AV_CHAN_WIDE_RIGHT:
        case AV_CHAN_TOP_FRONT_RIGHT:
        case AV_CHAN_TOP_BACK_RIGHT:
            return {0, kLower};
        case AV_CHAN_LOW_FREQUENCY:
        case AV_CHAN_LOW_FREQUENCY_2:
            return {0, 0};
        default:
            return {0.5F, 0.5F};
    }
}

std::vector<std::array<float, 2>> sharesOf(const AVChannelLayout& stored) {
    if (stored.nb_channels == 1) return {{1, 1}};
    if (stored.nb_channels == 2) return {{1, 0}, {0, 1}};
    AVChannelLayout usual{};
    av_channel_layout_default(&usual, stored.nb_channels);
    const AVChannelLayout& layout = stored.order == AV_CHANNEL_ORDER_UNSPEC ? usual : stored;
    std::vector<std::array<float, 2>> shares(stored.nb_channels);
    for (unsigned index = 0; index < shares.size(); ++index)
        shares[index] = shareOf(av_channel_layout_channel_from_index(&layout, index));
    return shares;
}

}  // namespace

Downmix::Downmix(const AVChannelLayout& stored) : m_shares(sharesOf(stored)) {}

std::vector<float> Downmix::toStereo(std::vector<float> stored) const {
    const std::size_t channels = m_shares.size();
    if (channels == 2) return stored;
    const std::size_t length = stored.size() / channels;
    std::vector<float> mixed(2 * length);
    for (std::size_t channel = 0; channel < channels; ++channel) {
        const auto [left, right] = m_shares[channel];
        const float* from = stored.data() + channel;
        float* to = mixed.data();
        for (std::size_t index = 0; index < length; ++index) {
            to[2 * index] += left * from[index * channels];
            to[2 * index + 1] += right * from[index * channels];
        }
    }
    return mixed;
}

}  // namespace danlu
