#pragma once

#include <span>
#include <variant>

#include "dataset/buckets/bucket.h"
#include "dataset/caption_length.h"
#include "job/job.h"
#include "models/api/component.h"
#include "nn/random.h"
#include "weights/hub/hub_files.h"

namespace danlu {

/// One training sample: what the encoders made of it, and what the schedule drew for it.
struct Example {
    TensorMap media;
    TensorMap text;
    double sigma = 0;
    Random random{0};
    /// The frames that are given rather than generated.
    std::vector<int> heldFrames;
    /// As in DataSource.
    int frameInterval = 0;
    /// Only for a model with a null caption of its own; others get the empty text instead.
    bool dropsCaption = false;
    /// False in validation, which is without dropout or token routing.
    bool training = true;
    /// How much each place of the latents counts in the loss, [T or 1, H, W]. Undefined if all count alike.
    Tensor mask;
    /// Multiplies the loss.
    double weight = 1;
    /// Above 0, what the mask leaves out is held to the base model's prediction, at this weight.
    double maskPreservation = 0;
    /// Above 1, the scale of the guidance loss (models/api/loss_inputs.h).
    double guidance = 1;
    /// What the text encoder made of the empty caption. Only the guidance loss reads it.
    TensorMap blankText;
    /// Multiplies the loss of its sound.
    double soundWeight = 1;
};

/// Floating-point operations in one sample's forward pass.
struct Workload {
    double linear = 0;
    double attention = 0;
    /// The attention heads that a sequence split deals out to its ranks, or 0 if it deals out something else.
    int heads = 0;
    /// The elements of the residual stream in all blocks together, or 0 if the blocks' weights tell that.
    double stream = 0;
};

struct ModelFiles;

/// One of a model's trainable networks. Wan 2.2 has {"high_noise", "high_noise.", "transformer"} and
/// {"low_noise", "low_noise.", "transformer_2"}.
struct Expert {
    /// Its LoRA is exported as adapter_<name>.safetensors, or without a name as adapter.safetensors.
    std::string name;
    /// What the names of its weights start with in Model::trainable(); see joinWeights.
    std::string prefix;
    std::string component = "transformer";
};

class VideoModel;
class VoiceModel;
class TextModel;
/// A model as the interface that it implements.
using TypedModel = std::variant<const VideoModel*, const VoiceModel*, const TextModel*>;

/// A pretrained model, as the trainer sees it: a VideoModel, a VoiceModel or a TextModel. Its functions may be called
/// from several threads.
class Model {
public:
    Model() = default;
    virtual ~Model() = default;
    Model(const Model&) = delete;
    Model& operator=(const Model&) = delete;

    // Each of the three interfaces answers these two, so a family never does.
    [[nodiscard]] virtual Medium medium() const = 0;
    /// It is visited in one place, taskFor. All other code asks the task.
    [[nodiscard]] virtual TypedModel typed() const = 0;

    /// Job settings by dotted key, for those that the user leaves out.
    [[nodiscard]] virtual Json defaults(bool fullFinetune) const = 0;
    [[nodiscard]] virtual Geometry geometry() const = 0;
    /// All of a caption's tokens as the model reads them, before any are cut off. Empty without a tokenizer.
    [[nodiscard]] virtual std::optional<CaptionLength> measureCaption(const std::string& caption) const = 0;

    // Training.
    [[nodiscard]] virtual const Component& trainable() const = 0;
    /// A unit without weights that follows the network and returns "loss", one value per sample. A loss over tokens
    /// is each sample's mean, and comes with their number as "weight" and the share predicted rightly as "accuracy".
    [[nodiscard]] virtual Unit loss() const = 0;
    [[nodiscard]] virtual int expertFor(double /*sigma*/) const { return 0; }
    /// False if its units cannot work on a share of a clip's tokens.
    [[nodiscard]] virtual bool splitsSequence() const { return true; }
    /// True if its activations pass fp16's range, so that a card without bf16 has to compute in fp32.
    [[nodiscard]] virtual bool overflowsFp16() const { return false; }
    /// True if others have found that it trains badly on a 4-bit base.
    [[nodiscard]] virtual bool suffersAtFourBits() const { return false; }
    /// True if the network has learnt what stands for no caption.
    [[nodiscard]] virtual bool hasNullCaption() const { return false; }
    /// For a model that was distilled to take few steps: a LoRA that undoes that, so that training does not erode it.
    [[nodiscard]] virtual std::optional<HubFiles> helperLora() const { return std::nullopt; }
    /// The name of the release that is this model distilled, which people generate with. Empty if there is none.
    [[nodiscard]] virtual std::string turboTwin() const { return {}; }
    /// What the network and the loss read, for examples of one bucket.
    [[nodiscard]] virtual TensorMap trainingInputs(std::span<const Example> examples,
                                                   const Placement& placement) const = 0;

    // Planning.
    /// An example of this size with the longest of these captions, on the meta device.
    [[nodiscard]] virtual Example placeholder(const Bucket& bucket, std::span<const std::string> captions) const = 0;
    [[nodiscard]] virtual Workload workload(const Bucket& bucket) const = 0;

    // Sampling.
    /// A unit without weights that follows the network and returns what sampling needs of it.
    [[nodiscard]] virtual Unit result() const = 0;

    // Export.
    /// The name under which other tools look for a module's LoRA. `module` comes without its expert's prefix.
    [[nodiscard]] virtual std::string adapterName(const std::string& module) const = 0;
    /// Where names alone do not do: a LoRA file's tensors from those named by adapterName, and the other way round.
    [[nodiscard]] virtual TensorMap toAdapterFile(TensorMap adapters) const { return adapters; }
    [[nodiscard]] virtual TensorMap fromAdapterFile(TensorMap stored) const { return stored; }
    /// The networks within trainable() that have files of their own.
    [[nodiscard]] virtual std::vector<Expert> experts() const { return {Expert{}}; }
    /// What it was opened from, so that a full finetune can be written in the same layout. Empty for an outline.
    [[nodiscard]] virtual const ModelFiles& files() const = 0;
};

}  // namespace danlu
