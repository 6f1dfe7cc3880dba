#pragma once

#include "drafting/method.h"

namespace danlu::drafting::captions {

/// A still, or frames at even intervals through a clip.
struct Footage {
    /// A clip's rate is that of these frames, and not the file's.
    Frames frames;

    [[nodiscard]] bool moves() const { return frames.count > 1; }
    [[nodiscard]] double secondsAt(int frame) const { return frame / frames.fps; }
};

/// How much of an item a captioner looks at.
struct FootageLimits {
    double fps = 1;
    int mostFrames = 8;
    /// The longest sides, in pixels.
    int stillSide = 1024;
    int frameSide = 512;
};

/// What trains of the item: upright, and within its scene, trim and crop. Throws InputError.
Footage readFootage(const DatasetItem& item, const FootageLimits& limits);

/// A model's words, before they are tidied.
struct Description {
    std::string text;
    /// The model did not come to an end by itself.
    bool isCutOff = false;
};

/// A vision-language model, here or on a server. One thread uses it.
class Captioner {
public:
    Captioner() = default;
    virtual ~Captioner() = default;
    Captioner(const Captioner&) = delete;
    Captioner& operator=(const Captioner&) = delete;

    [[nodiscard]] virtual FootageLimits limits() const = 0;
    /// Throws as Drafter::draft does.
    virtual Description describe(const Footage& footage, const std::string& instruction,
                                 const StopCheck& checkStop) = 0;
};

}  // namespace danlu::drafting::captions
