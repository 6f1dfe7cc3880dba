#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "helpers/typed_model.h"
#include "models/api/video_model.h"
#include "models/catalogue.h"
#include "models/families/hunyuan/text_encoders.h"
#include "models/families/hunyuan/vae.h"
#include "models/families/hunyuan/vae_tiles.h"
#include "support/suite.h"

namespace danlu::test {

/// HunyuanVideo's Llama, CLIP and VAE against diffusers' pipeline.
class HunyuanEncoderTests : public QObject {
    Q_OBJECT

    static constexpr hunyuan::TileSize kSmallTiles{4, 4};

    std::unique_ptr<Model> m_model;
    hunyuan::VaeConfig m_config;
    Component m_encoder;
    Component m_decoder;
    TensorMap m_golden;
    Json m_cases;

    static Tensor pixels(Shape size) {
        size.insert(size.begin(), {1, 3});
        return at::arange(c10::multiply_integers(size)).square().remainder(251).to(at::kByte).view(size);
    }

private Q_SLOTS:
    void initTestCase() {
        m_model = openModel({goldenFile("hunyuan/model")});
        m_config = hunyuan::VaeConfig::parse(m_model->files().config(kVae));
        m_encoder = {hunyuan::vaeEncoder(m_config), m_model->files().weights(kVae)};
        m_decoder = {hunyuan::vaeDecoder(m_config), m_encoder.weights};
        m_golden = loadSafetensors(goldenFile("hunyuan/encodings.safetensors"));
        m_cases = readJsonFile(goldenFile("hunyuan/cases.json"));
    }

    void captionsEqualThePipelines() {
        const auto captions = m_cases.at("captions").get<std::vector<std::string>>();
        simulator::reset();
        const std::vector<TensorMap> encoded = videoModel(*m_model).encodeTexts(captions, {simulator::device(1)});
        for (std::size_t i = 0; i < captions.size(); ++i) {
            const TensorMap expected = under(m_golden, c10::str("caption.", i, "."));
            QCOMPARE(expected.size(), encoded[i].size());
            for (const auto& [name, tensor] : expected)
                VERIFY_AT_MOST(largestError(encoded[i].at(name), tensor), kParityTolerance);
            const auto [tokens, limit] = *m_model->measureCaption(captions[i]);
            QCOMPARE(std::min(tokens, limit), expected.at("text").size(0));
            QCOMPARE(tokens > limit, i + 1 == captions.size());
        }
    }

    void tiledVaeEqualsDiffusers() {
        int index = 0;
        simulator::reset();
        for (const Json& size : m_cases.at("clip_sizes")) {
            const Placement placement{index == 1 ? simulator::device(1) : at::Device(at::kCPU)};
            const TensorMap expected = under(m_golden, c10::str("clip.", index++, "."));
            const Tensor moments = hunyuan::encodeTiled(m_encoder, pixels(size), kSmallTiles, placement);
            VERIFY_AT_MOST(largestError(moments, expected.at("moments")), kParityTolerance);
            VERIFY_AT_MOST(largestError(sampleLatents(m_config, moments, expected.at("noise")), expected.at("latents")),
                           kParityTolerance);
            const Tensor video = hunyuan::decodeTiled(m_decoder, expected.at("latents"), kSmallTiles, placement);
            QCOMPARE(video.sizes(), pixels(size).sizes());
            VERIFY_AT_MOST(largestError(video.flatten().slice(0, 0, {}, 23), expected.at("video")), kParityTolerance);
        }
        QCOMPARE(index, 4);
    }

    void vaeStaysCloseInSixteenBits() {
        const TensorMap expected = under(m_golden, "clip.0.");
        const Tensor moments =
            hunyuan::encodeTiled(m_encoder, pixels(m_cases.at("clip_sizes").at(0)), {}, {at::kCPU, at::kHalf});
        VERIFY_AT_MOST(largestError(moments, expected.at("moments")), 0.02);
    }

    void decodingTakesSmallerTilesWhenMemoryRunsOut() {
        const Tensor latents = Random(1).normal({1, m_config.latentChannels, 1, 16, 16});
        const Tensor inQuarters = hunyuan::decodeTiled(m_decoder, latents, {8, 4}, {});
        simulator::reset(700'000);
        VERIFY_AT_MOST(
            largestError(hunyuan::decodeTiled(m_decoder, latents, {16, 4}, {simulator::device(1)}), inQuarters),
            kParityTolerance);
        simulator::reset(1000);
        QVERIFY_THROWS_EXCEPTION(c10::OutOfMemoryError,
                                 hunyuan::decodeTiled(m_decoder, latents, {16, 4}, {simulator::device(1)}));
        simulator::reset();
    }

    void theOutlineEncodesAndDecodesShapesAlone() {
        const std::unique_ptr<Model> outline = openOrOutlineModel({"tencent/HunyuanVideo"});
        const Placement meta{at::kMeta, at::kBFloat16};
        const TensorMap text = videoModel(*outline).encodeTexts(std::array{std::string("a fox")}, meta).front();
        QCOMPARE(text.at("text").sizes(), at::IntArrayRef({256, 4096}));
        QCOMPARE(text.at("pooled").sizes(), at::IntArrayRef({768}));
        const Tensor moments = videoModel(*outline).encodeMedia({97, 272, 208}, meta).at("moments");
        QCOMPARE(moments.sizes(), at::IntArrayRef({32, 25, 34, 26}));
        QCOMPARE(videoModel(*outline).decode(moments.narrow(0, 0, 16).unsqueeze(0), meta).sizes(),
                 at::IntArrayRef({3, 97, 272, 208}));
    }
};

const Suite<HunyuanEncoderTests> kHunyuanEncoderSuite;

}  // namespace danlu::test

#include "hunyuan_encoders_test.moc"
