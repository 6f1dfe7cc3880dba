#include "dataset/media/video_writer.h"
#include "families/images/image_family.h"
#include "models/families/krea2/dit.h"
#include "models/families/krea2/pipeline.h"
#include "models/families/zimage/dit.h"
#include "models/families/zimage/pipeline.h"
#include "tasks/video/video_generator.h"

namespace danlu::test {
namespace {

/// The family's own functions are found by the type of its config.
template <class Config>
ImageFamily imageFamilyOf(ImageFamily family) {
    family.network = [](const Json& config) { return dit(Config::parse(config)); };
    family.inputs = [](const Json& config, const Tensor& latents, const Tensor& noise, const Tensor& sigmas,
                       const std::vector<TensorMap>& texts, const Placement& placement) {
        return flowTrainingInputs(flowLayout(Config::parse(config)), latents, noise, sigmas, {.texts = texts},
                                  placement);
    };
    family.fromPatches = [](const Json& config, const Tensor& patches, at::IntArrayRef latentShape) {
        return flowLayout(Config::parse(config)).fromPatches(patches, latentShape);
    };
    return family;
}

Assignments varyImageModel(const ImageFamily& family, Scratch& scratch, Dice& dice) {
    Json config = readJsonFile(family.golden("model/transformer/config.json"));
    // Wider than the miniatures, beside whose few tensors the scratch of the CPU's attention would count.
    const int heads = 4 * dice.between(2, 4);
    const int blocks = dice.between(1, 3);
    config.update(
        family.name == "zimage"
            ? Json{{"n_layers", blocks}, {"n_heads", heads / 2}, {"n_kv_heads", heads / 2}, {"dim", 8 * heads}}
            : Json{{"num_layers", blocks}, {"num_attention_heads", heads}, {"intermediate_size", 32 * heads}});
    return {replaceComponent(scratch, "transformer", config, family.network(config))};
}

std::vector<Miniature> imageMiniatures() {
    std::vector<Miniature> miniatures;
    for (const ImageFamily& family : imageFamilies()) {
        miniatures.push_back({family.name, std::bind_front(&ImageFamily::describe, &family),
                              std::bind_front(varyImageModel, std::cref(family)), true});
    }
    return miniatures;
}

const Miniatures kImageMiniatures(imageMiniatures());

}  // namespace

Assignments ImageFamily::describe(Scratch& scratch) const {
    fs::remove_all(scratch / "data");
    std::string caption = "a red circle";
    for (int index = 0; index < 5; ++index) {
        const std::string stem = c10::str("data/", index);
        scratch.write(stem + ".txt", caption += " and a kite");
        writeVideo(scratch / (stem + ".png"), toFrames(Random(index).uniform({3, 1, 64, index < 4 ? 64 : 128}, 1), 0));
    }
    return {"model.path=" + golden("model").string(), "model.variant=" + base, "data.width=48", "data.height=48"};
}

const std::vector<ImageFamily>& imageFamilies() {
    const auto same = [](const std::string& name) { return name; };
    const auto renamed = [](const std::string& name) { return krea2::diffusersNames().locate(name).front().name; };
    static const std::vector kFamilies{
        imageFamilyOf<zimage::DitConfig>(
            {.name = "zimage", .base = zimage::kBase, .turbo = zimage::kTurbo, .nameInDiffusers = same}),
        imageFamilyOf<krea2::DitConfig>(
            {.name = "krea2", .base = krea2::kRaw, .turbo = krea2::kTurbo, .nameInDiffusers = renamed})};
    return kFamilies;
}

void addImageFamilyRows() {
    QTest::addColumn<int>("family");
    for (int index = 0; const ImageFamily& family : imageFamilies()) QTest::newRow(family.name.c_str()) << index++;
}

const ImageFamily& currentImageFamily() {
    QFETCH(const int, family);
    return imageFamilies().at(family);
}

}  // namespace danlu::test
