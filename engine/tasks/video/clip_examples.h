#pragma once

#include "tasks/sample_source.h"
#include "tasks/video/video_encodings.h"

namespace danlu {

/// Encodes the samples' clips, with the masks and the mirror images that they need, and warns of those that it leaves
/// out. Throws InputError if nothing is left to teach.
void encodeClips(SampleSet& set, const VideoEncodings& encodings, const EncodingContext& context);

/// For a model whose text encoder looks at a given first frame: encodes each caption that a clip may train with beside
/// that frame, unless the job never gives one. It follows encodeClips. Throws InputError.
void encodeStartCaptions(const SampleSet& set, const VideoModel& model, const VideoEncodings& encodings,
                         const EncodingContext& context);

/// Reads what was drawn from the cache.
Example loadClipExample(const Draw& draw, const VideoModel& model, const EncodingCache& cache,
                        const VideoEncodings& encodings);

}  // namespace danlu
