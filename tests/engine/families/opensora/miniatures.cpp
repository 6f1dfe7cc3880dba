#include "conformance/miniature.h"
#include "dataset/media/video_writer.h"
#include "helpers/encoder_checks.h"
#include "models/families/opensora/dit.h"
#include "tasks/video/video_generator.h"

namespace danlu::test {
namespace {

Assignments describeOpenSora(Scratch& /*scratch*/) {
    return {"model.path=" + goldenFile("opensora/model").string()};
}

/// Half of these have a bucket table, under which pictures are packed into larger micro-batches than clips.
Assignments varyOpenSora(Scratch& scratch, Dice& dice) {
    Json config = readJsonFile(goldenFile("opensora/model/config.json"));
    config.update({{"hidden_size", 24 * dice.between(1, 3)}, {"mlp_ratio", 4}, {"depth", dice.between(1, 3)}});
    Assignments settings{
        replaceComponent(scratch, "transformer", config, opensora::dit(opensora::DitConfig::parse(config)))};
    if (dice.below(2) == 0) return settings;

    int seed = 0;
    for (const fs::path name : {"a.mp4", "b.mp4", "c.png", "d.png", "e.png", "f.png"}) {
        scratch.write("large" / fs::path(name).replace_extension("txt"), "a paper boat");
        writeVideo(scratch / "large" / name, toFrames(Random(++seed).uniform({3, 13, 144, 256}, 1), 8));
    }
    settings.insert(settings.end(),
                    {"data.path=large", "data.bucket_config={ 144p = { 1 = [1.0, 4], 6 = [1.0, 2] } }"});
    return settings;
}

const Miniatures kOpenSoraMiniatures({{"opensora", describeOpenSora, varyOpenSora, true}});

}  // namespace
}  // namespace danlu::test
