#pragma once

#include <future>

#include "dataset/sound/clip_sound.h"
#include "models/api/video_model.h"
#include "prepare/encoding_cache.h"

namespace danlu {

/// How a video model's captions and clips get into the cache.
struct VideoEncodings {
    CaptionEncoding captions;
    /// For captions that were encoded beside a clip's first frame. It has no `encode`, since whoever adds to it
    /// has to bring the frames.
    CaptionEncoding startCaptions;
    /// With their sound, for a model that has any.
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

/// The first so many frames that the model sees of a sample. Throws InputError.
Frames decodeSampleFrames(const Sample& sample, int count, bool mirrors, RangeDecoder& decoder);
/// What a model with sound hears of a sample: the sound of its frames, at the speed at which the model plays those.
/// Throws InputError.
StereoSound decodeSampleSound(const VideoModel& model, const Sample& sample, bool mirrors, RangeDecoder& decoder);

}  // namespace danlu
