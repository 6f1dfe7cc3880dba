#pragma once

#include "dataset/media/appearance.h"
#include "dataset/media/decoder.h"

namespace danlu {

/// The pictures of a clip or an image, whichever library decodes them. Failures throw InputError.
class PictureSource {
public:
    struct Extent {
        int frames = 0;
        double seconds = 0;
        std::size_t contentHash = 0;
    };

    /// Goes by the file's content.
    static std::unique_ptr<PictureSource> open(const fs::path& file, Decoding decoding = Decoding::Exact);

    PictureSource() = default;
    virtual ~PictureSource() = default;
    PictureSource(const PictureSource&) = delete;
    PictureSource& operator=(const PictureSource&) = delete;

    /// In the order shown. Holds no picture at the end.
    virtual TimedPicture next() = 0;
    [[nodiscard]] virtual Appearance appearance(const AVFrame& firstPicture) const = 0;
    /// Of what has been read, which after readRest is all.
    [[nodiscard]] virtual Extent extent() const = 0;
    /// Reads to the end without decoding, and throws if the file is cut off.
    virtual void readRest() {}
    [[nodiscard]] virtual bool canSeek() const { return false; }
    /// Skips ahead to some picture at or before this time stamp, or returns false.
    virtual bool seek(double /*seconds*/) { return false; }
};

/// Throws InputError if there is none.
TimedPicture firstPicture(PictureSource& source, const fs::path& file);

/// HEIC and AVIF. FFmpeg 5.1 neither joins their tiles nor turns them.
std::unique_ptr<PictureSource> openHeif(const fs::path& file);
std::unique_ptr<PictureSource> openAnimatedWebp(const fs::path& file);

/// The bytes of a picture's file.
std::string readPictureFile(const fs::path& file);
/// A copy of interleaved pixels.
ffmpeg::Picture pictureOfPixels(const std::uint8_t* pixels, int rowBytes, int width, int height, AVPixelFormat format);

}  // namespace danlu
