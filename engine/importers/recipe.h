#pragma once

#include "importers/conversion.h"

// What the trainers of video and image LoRAs have in common, whatever they call it.

namespace danlu::setup {

/// Makes the job a LoKr's, once it has its rank and alpha. `factor` is the option for its factor, -1 by default.
/// `isWhole` says that the setup asks for whole blocks by an option of its own.
void carryLokr(Conversion& conversion, const std::string& factor, bool isWhole);

/// Takes the optimizer, and the learning rate unless that would mean something else to the one that replaces it.
void carryOptimizer(Conversion& conversion, const std::string& optimizer, const std::string& rate);

/// Takes a number type under any trainer's name for it.
void carryPrecision(Conversion& conversion, const std::string& name);

/// Takes an interval of checkpoints in steps, and one in epochs.
void carrySaving(Conversion& conversion, const std::string& inSteps, const std::string& inEpochs);

/// Takes the least and the most noise that trains, as shares of 1.
void carryNoiseRange(Conversion& conversion, const std::string& least, const std::string& most);

/// Frozen weights, if there are any, get these values of `train.base_precision` and `train.products`.
void storeBaseIn(Conversion& conversion, const std::string& base, const std::string& products = "same");

/// Only this expert of a Wan 2.2 A14B model trains.
void keepToExpert(Conversion& conversion, bool startsFromImage, bool isHighNoise);

/// Drops what the setup says of lengths and rates, once all of it is in the job. `helper` is the option that names a
/// LoRA to train over.
void finishForPictures(Conversion& conversion, const std::string& helper);

/// Gathers a setup's folders of clips and pictures, to become [data] and its further sources.
class Folders {
public:
    using Size = std::pair<int, int>;

    explicit Folders(Conversion& conversion) : m_conversion(&conversion) {}

    /// A number, "640x480", "512,768", or a list of numbers and pairs. The option is reported if it is none of these.
    std::vector<Size> takeSizes(const std::string& name);
    /// The folder that the option `name` gives trains once at each size. `settings` has further keys of [data].
    void add(const std::string& name, const std::vector<Size>& sizes, Json settings);
    /// Puts the option's number under `key` of a folder's `settings`, unless it is that key's default. If the key
    /// refuses it, the option is reported.
    void takeInto(Json& settings, const std::string& name, const std::string& key);
    /// The same for a folder of masks. Gives whether there is one.
    bool takeMaskFolder(Json& settings, const std::string& name);
    void finish();

private:
    Conversion* m_conversion;
    std::vector<std::pair<std::string, Json>> m_sources;
};

/// Splits "a cat --w 512 --n blurry" into `prompt` and the keys of [preview] that `flags` gives for those letters.
/// Other flags keep their own names.
Json readPromptLine(const std::string& line, const Json& flags);

/// Each entry has a `prompt` and keys of [preview]. Those of the first serve all, since previews share their settings.
void setPreviews(Conversion& conversion, const std::string& name, const std::vector<Json>& entries);

}  // namespace danlu::setup
