#pragma once

#include <future>

#include "models/api/video_model.h"
#include "prepare/encoding_cache.h"

namespace danlu {

/// How a video model's captions and clips get into the cache.
struct VideoEncodings {
    CaptionEncoding captions;
    MediaEncoding clips;
    /// A VAE does not give the mirror image of the latents for that of a clip, so it is encoded by itself.
    MediaEncoding mirroredClips;
    /// It takes samples whose `path` is that of their mask, and gives the tensor "mask" of Example::mask's shape.
    MediaEncoding masks;
};

/// Their identities are read from the encoders' weights, which a model that is only planned for does not have. So
/// they are made when they are first asked for, and once.
using LazyVideoEncodings = std::shared_future<VideoEncodings>;

LazyVideoEncodings encodingsOf(const VideoModel& model);

}  // namespace danlu
