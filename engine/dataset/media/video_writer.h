#pragma once

#include <functional>

#include "base/files.h"
#include "dataset/media/frames.h"

namespace danlu {

class Soundtrack;
struct StereoSound;

/// Throws InputError unless writeVideo knows the file's extension.
void checkVideoExtension(const fs::path& file);

/// Whether a file with its extension can hold sound, as .mp4, .mkv, .mov and .webm can. Throws as above.
bool canHoldSound(const fs::path& file);

/// Writes .mp4, .mkv, .mov, .webm or .gif, or the first frame as .png or .jpg. The file appears whole or not at all.
/// `sound` starts with the first frame, and is left out of a file that cannot hold it.
void writeVideo(const fs::path& file, const Frames& frames, const StereoSound* sound = nullptr);
/// The same for frames that come one at a time, so that a long clip needs no memory. The pixels of `shape` are not
/// read, and those of a frame need last only until the next call.
void writeVideo(const fs::path& file, const Frames& shape,
                const std::function<const std::uint8_t*(int index)>& pixelsAt, Soundtrack* sound = nullptr);

/// One frame as the bytes of a JPEG file.
std::string jpegOf(const Frames& frames, int index);

}  // namespace danlu
