#include "models/discovery/assembly.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "weights/safetensors.h"

namespace danlu::test {
namespace {

/// A network of one tensor, which is named like its key.
PartKind oneTensorKind(const std::string& key, PartRole role, const std::string& tokenizer = {}) {
    const auto identify = [key](const StoredShapes& shapes, const Json& /*config*/) -> std::optional<PartIdentity> {
        if (!shapes.has(key + ".weight")) return std::nullopt;
        return PartIdentity{.variant = "one", .network = {Unit{.weights = {{key + ".weight", {2}}}}}};
    };
    return {.key = key, .role = role, .layouts = {Renaming("original")}, .identify = identify, .tokenizer = tokenizer};
}

fs::path saveOneTensor(const fs::path& file, const std::string& key) {
    makeFolder(file.parent_path());
    saveSafetensors(file, {{key + ".weight", at::ones({2})}});
    return file;
}

}  // namespace

/// Discovery goes by what a family declares, and knows no component by its key but the first backbone.
class FamilyDeclarationTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    static void componentsOfAnyKeyAreFoundByTheirRoles() {
        const auto variants = [](const ModelFiles&) -> std::vector<Variant> {
            return {{"one", {{"sound_codec"}, {"reader"}, {"viewer"}, {"letters"}}}};
        };
        const std::array families{Family{
            .name = "invented",
            .parts = {oneTensorKind(kTransformer, PartRole::Backbone), oneTensorKind("sound_codec", PartRole::Vae),
                      oneTensorKind("reader", PartRole::TextEncoder, "letters"),
                      oneTensorKind("viewer", PartRole::ImageEncoder)},
            .variants = variants}};
        const Scratch comfy;
        ModelSource source{saveOneTensor(comfy / "models/diffusion_models/a.safetensors", kTransformer)};
        const fs::path codec = saveOneTensor(comfy / "models/sound_codec/b.safetensors", "sound_codec");
        const fs::path reader = saveOneTensor(comfy / "models/text_encoders/c.safetensors", "reader");
        const fs::path viewer = saveOneTensor(comfy / "models/clip_vision/d.safetensors", "viewer");
        QVERIFY(assemble(source, families, "").needs.contains("letters"));

        makeFolder(comfy / "models/letters");
        writeFileAtomically(comfy / "models/letters/tokenizer.json", "{}");
        const Assembly found = assemble(source, families, "");
        QVERIFY(!found.problem);
        QVERIFY(found.files.path("sound_codec") == codec);
        QVERIFY(found.files.path("reader") == reader);
        QVERIFY(found.files.path("viewer") == viewer);
        QVERIFY(found.files.path("letters") == comfy / "models/letters");

        // A family without experts has no use for a second backbone.
        source.components["transformer_2"] = source.path;
        QCOMPARE(assemble(source, families, "").problem.value_or(Message()).code, "model_part_unused");
    }
};

const Suite<FamilyDeclarationTests> kFamilyDeclarationSuite;

}  // namespace danlu::test

#include "family_declaration_test.moc"
