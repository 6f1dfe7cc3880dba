#include <QRegularExpression>

#include "base/error.h"
#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "helpers/weight_fixtures.h"
#include "models/diffusion/flow_objective.h"
#include "models/discovery/recognition.h"
#include "models/families/minimax/codec/codec.h"
#include "nn/device.h"
#include "parallel/ranks/rank.h"
#include "plan/codecs.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "tasks/video/video_generator.h"

namespace danlu::test {

/// MiniMax-H3's two VAEs against diffusers, from each layout of their files.
class MinimaxCodecTests : public QObject {
    Q_OBJECT

    TensorMap m_golden = loadSafetensors(goldenFile("minimax_codec/results.safetensors"));

    static Part partAt(const fs::path& path) {
        const std::array families{Family{.name = "minimax", .parts = minimax::codecKinds()}};
        Part part = recognise(weightSetAt(path), families).front();
        if (const std::optional<Message> fault = faultOf(part)) throw InputError(*fault);
        return part;
    }

    /// With the small tiles of the golden results.
    static LatentDiffusion codecsAt(const fs::path& folder) {
        LatentDiffusion roles;
        for (const char* key : {kVae, minimax::kAudioVae}) roles.files.parts[key] = partAt(folder / key);
        roles.files.parts[kVae].config.update({{"vae_tile_size", 32}, {"vae_tile_overlap_min", 8}});
        minimax::addCodecs(roles);
        return roles;
    }

    static Tensor pattern(const Shape& shape) {
        return at::arange(c10::multiply_integers(shape)).square().remainder(251).view(shape);
    }

    static Frames clipOf(const Bucket& size) {
        return toFrames(pattern({3, size.frames, size.height, size.width}) / 127.5 - 1, 24);
    }

    static std::string replaced(const std::string& name, const char* pattern, const char* by) {
        return QString::fromStdString(name).replace(QRegularExpression(pattern), by).toStdString();
    }

    /// The video VAE as its makers and ComfyUI store it.
    static TensorMap asMakersVideoVae(const TensorMap& diffusers) {
        TensorMap stored{{"decoder.mask_token", at::zeros({1, 1, 32})}};
        for (auto [name, tensor] : diffusers) {
            if (name.find(".to_k.") != std::string::npos || name.find(".to_v.") != std::string::npos) continue;
            if (name.find(".to_q.") != std::string::npos) {
                std::vector<Tensor> heads;
                for (const char* each : {"to_q", "to_k", "to_v"})
                    heads.push_back(diffusers.at(replaced(name, "to_q", each)).unflatten(0, {2, -1}));
                tensor = at::cat(heads, 1).flatten(0, 1);
            }
            if (name.find("net.0") != std::string::npos) tensor = tensor.roll(tensor.size(0) / 2, 0);
            std::string own = name;
            for (const auto& [from, to] :
                 std::initializer_list<std::pair<const char*, const char*>>{{"down_blocks", "down"},
                                                                            {"resnets", "block"},
                                                                            {"conv_shortcut", "nin_shortcut"},
                                                                            {"downsamplers.0", "downsample"},
                                                                            {"proj_in", "x_embedder"},
                                                                            {"to_q", "to_qkv"},
                                                                            {"to_out.0", "to_out"},
                                                                            {"net.0.proj", "w1"},
                                                                            {"net.2", "w2"}}) {
                own = replaced(own, from, to);
            }
            stored[own] = tensor;
        }
        return stored;
    }

    static TensorMap asOtherAudioVae(const TensorMap& diffusers, bool isPlain) {
        TensorMap stored;
        for (const auto& [name, tensor] : diffusers) {
            if (!isPlain) {
                stored[replaced(replaced(name, "weight_g", "parametrizations.weight.original0"), "weight_v",
                                "parametrizations.weight.original1")] = tensor;
            } else if (name.ends_with("weight_v")) {
                const Tensor length = diffusers.at(replaced(name, "_v$", "_g")).to(at::kFloat);
                stored[replaced(name, "_v$", "")] = at::_weight_norm(tensor.to(at::kFloat), length);
            } else if (!name.ends_with("weight_g")) {
                stored[name] = tensor;
            }
        }
        return stored;
    }

private Q_SLOTS:
    void equalsDiffusers_data() {
        QTest::addColumn<bool>("onDevice");
        QTest::newRow("diffusers") << false;
        QTest::newRow("makers") << true;
        QTest::newRow("comfyui") << false;
    }

    void equalsDiffusers() {
        QFETCH(bool, onDevice);
        const std::string layout = QTest::currentDataTag();
        const Scratch scratch;
        fs::copy(goldenFile("minimax_codec"), scratch.path(), fs::copy_options::recursive);
        for (const std::string key : {kVae, minimax::kAudioVae}) {
            if (layout == "diffusers") break;
            const fs::path file = scratch / key / "diffusion_pytorch_model.safetensors";
            TensorMap tensors = key == kVae ? asMakersVideoVae(loadSafetensors(file))
                                            : asOtherAudioVae(loadSafetensors(file), layout == "comfyui");
            if (layout == "comfyui") tensors["latents_mean"] = at::zeros({6});
            saveWeights(file, tensors);
        }
        const LatentDiffusion roles = codecsAt(scratch.path());
        simulator::reset();
        const Placement placement{onDevice ? simulator::device(1) : at::Device(at::kCPU)};

        for (const auto& [name, size] :
             std::map<std::string, Bucket>{{"still", {1, 32, 48}}, {"short", {5, 16, 32}}, {"tiled", {39, 64, 96}}}) {
            const TensorMap media = roles.codec->encode(clipOf(size), placement);
            for (const auto& [key, tensor] : roles.codec->placeholder(size))
                QCOMPARE(media.at(key).sizes(), tensor.sizes());
            const Tensor moments = media.at("moments").flatten().slice(0, 0, std::nullopt, size.frames < 17 ? 1 : 7);
            VERIFY_AT_MOST(largestError(moments, m_golden.at(name + ".moments")), kParityTolerance);
            // A keyframe is rounded to fp16, so the least difference can tip one of its values to the next.
            const Tensor start = roles.codec->encodeStart(clipOf(size), size.frames, placement).at(kStartLatents);
            for (const Tensor& keyframe : {start, media.at(kStartLatents)}) {
                const Tensor errors = (keyframe - m_golden.at(name + ".keyframe")).abs();
                VERIFY_AT_MOST(errors.max().item<double>(), 4e-3);
                VERIFY_AT_MOST((errors > kParityTolerance).to(at::kFloat).mean().item<double>(), 0.03);
            }
            const Tensor latents = pattern(roles.codec->latentShape(size)).unsqueeze(0) / 100 - 1.25;
            const Tensor video = roles.codec->decode(latents.to(placement.device), placement);
            QCOMPARE(video.sizes().vec(), Shape({3, size.frames, size.height, size.width}));
            if (size.frames < 22) continue;
            VERIFY_AT_MOST(largestError(video.flatten().slice(0, 0, std::nullopt, 211), m_golden.at(name + ".video")),
                           kParityTolerance);
        }

        const SoundCodec& sound = *roles.soundCodec;
        VERIFY_AT_MOST(largestError(sound.encode(pattern({2, sound.samplesFor(5)}) / 250 - 0.5, placement),
                                    m_golden.at("sound.latents")),
                       kParityTolerance);
        const Tensor decoded = sound.decode(m_golden.at("sound.noise").unsqueeze(0).to(placement.device), placement);
        VERIFY_AT_MOST(largestError(decoded.flatten().slice(0, 0, std::nullopt, 7), m_golden.at("sound.decoded")),
                       kParityTolerance);
    }

    void trainsOnDrawsFromThePosterior() {
        const LatentDiffusion roles = codecsAt(goldenFile("minimax_codec"));
        const Json& config = roles.files.config(kVae);
        const auto statistic = [&](const char* key) { return at::tensor(config.at(key).get<std::vector<float>>()); };
        const Tensor moments = at::cat({at::full({6, 2, 64, 64}, 3.0), at::full({6, 2, 64, 64}, std::log(0.25))});
        const Tensor drawn =
            roles.codec->latentsOf(std::array{Example{.media = {{"moments", moments}}}}, {})[0].flatten(1);
        VERIFY_AT_MOST(largestError(drawn.mean(1), (3 - statistic("latents_mean")) / statistic("latents_std")), 0.04);
        VERIFY_AT_MOST(largestError(drawn.std(1), 0.5 / statistic("latents_std")), 0.04);
    }

    /// Masks go by latentFrameOf. The first latent that a changed frame reaches is the one that stands for it.
    void knowsWhichLatentHasAFrame() {
        const LatentDiffusion roles = codecsAt(goldenFile("minimax_codec"));
        const Tensor plain = roles.codec->encode(clipOf({22, 16, 16}), {}).at("moments");
        for (int frame = 0; frame < 22; ++frame) {
            Frames clip = clipOf({22, 16, 16});
            std::fill_n(clip.rgb_THWC.begin() + frame * 768, 768, 0);
            const Tensor changes = (roles.codec->encode(clip, {}).at("moments") - plain).abs().sum({0, 2, 3});
            QCOMPARE((changes > 1e-3).nonzero()[0].item<int>(), roles.codec->latentFrameOf(frame, roles.geometry));
        }
    }

    void hasTheReleasedNamesAndShapes() {
        const Scratch scratch;
        for (const auto& [key, list] : {std::pair(kVae, "shapes/minimax-h3-vae.json"),
                                        std::pair(minimax::kAudioVae, "shapes/minimax-h3-audio-vae.json")}) {
            const Part part =
                partAt(writeSparseFile(scratch / (std::string(key) + ".safetensors"), readJsonFile(goldenFile(list))));
            QCOMPARE(part.key, key);
            // The makers' index gives 10,415,475,936 bytes, in fp32.
            if (part.key == kVae) QCOMPARE(part.parameters, 10'415'475'936 / 4);
        }
    }

    void releasedSizeFitsACard() {
        constexpr std::int64_t kGigabyte = std::int64_t{1} << 30;
        const Bucket size{124, 768, 1344};
        LatentDiffusion roles;
        minimax::addCodecs(roles);
        QCOMPARE(roles.codec->latentShape(size), Shape({24, 37, 48, 84}));
        QCOMPARE(roles.soundCodec->latentShape(size.frames), Shape({2, 32, 207}));
        QCOMPARE(roles.geometry.lengthWithin(140), 124);
        const ImaginedGpu card(89);
        const DeviceEncoders encoders{.media = [&](const Bucket& bucket, const Placement& placement) {
            std::ignore = roles.codec->encode({bucket.frames, bucket.height, bucket.width}, placement);
            std::ignore = roles.soundCodec->encode(
                at::empty({2, roles.soundCodec->samplesFor(bucket.frames)}, at::kMeta), placement);
        }};
        const GenerationOutline preview{.imagineDecoding = [&](const Placement& placement) {
            std::ignore = roles.codec->decode(at::empty({1, 24, 37, 48, 84}, at::kMeta), placement);
            std::ignore = roles.soundCodec->decode(at::empty({1, 2, 32, 207}, at::kMeta), placement);
        }};
        const std::int64_t encoding = mediaEncodingBytes(encoders, size, at::kBFloat16);
        const Decoding decoding = previewDecoding(preview, at::kBFloat16, 20 * kGigabyte).value();
        qInfo() << "Encoding" << encoding << "bytes, decoding" << decoding.bytes << "bytes and" << decoding.flops
                << "operations";
        VERIFY_AT_MOST(encoding, 6 * kGigabyte);
        VERIFY_AT_MOST(decoding.bytes, 2 * kGigabyte);
        // Beside a training state that fills the card, fewer tiles take a pass together.
        QVERIFY(previewDecoding(preview, at::kBFloat16, kGigabyte * 3 / 4).has_value());
    }

    void plannerPredictsTheMemory() {
        const LatentDiffusion roles = codecsAt(goldenFile("minimax_codec"));
        const Bucket size{39, 64, 96};
        const Tensor latents = Random(0).normal(roles.codec->latentShape(size)).unsqueeze(0);
        Tensor video;
        const auto decode = [&](const Placement& placement) {
            video = roles.codec->decode(upload(latents, placement.device), placement);
        };
        const Frames clip = clipOf(size);
        const auto encode = [&](const Bucket& bucket, const Placement& placement) {
            const Frames withoutPixels{bucket.frames, bucket.height, bucket.width};
            std::ignore = roles.codec->encode(placement.device.is_meta() ? withoutPixels : clip, placement);
        };
        const auto peakWithin = [](std::int64_t capacity, const std::function<void(const Placement&)>& work) {
            RankPool pool(simulatedRanks(1));
            simulator::setCapacity(0, capacity);
            double peak = 0;
            pool.run([&](Rank& rank) {
                work({rank.device});
                peak = static_cast<double>(rank.peakBytes());
            });
            return peak;
        };
        const auto encoding = static_cast<double>(mediaEncodingBytes({.media = encode}, size, at::kFloat));
        VERIFY_AT_MOST(std::abs(encoding / peakWithin(simulator::kUnlimited, std::bind_front(encode, size)) - 1), 0.1);
        const std::int64_t decoding =
            previewDecoding({.imagineDecoding = decode}, at::kFloat, simulator::kUnlimited)->bytes;
        VERIFY_AT_MOST(std::abs(static_cast<double>(decoding) / peakWithin(simulator::kUnlimited, decode) - 1), 0.1);

        const Tensor ample = video;
        peakWithin(decoding * 9 / 10, decode);
        QVERIFY(video.equal(ample));
    }

    void specimensRunOnADevice() {
        Specimens specimens;
        minimax::addCodecSpecimens(specimens, {.isShort = true});
        simulator::reset();
        for (const auto& [name, make] : specimens.coders) {
            const Coder coder = make();
            const Tensor expected = coder({});
            QVERIFY2(expected.isfinite().all().item<bool>() && expected.std().item<double>() > 0.01, name.c_str());
            VERIFY_AT_MOST(largestError(coder({simulator::device(1)}), expected), kParityTolerance);
        }
    }
};

const Suite<MinimaxCodecTests> kMinimaxCodecSuite;

}  // namespace danlu::test

#include "minimax_codec_test.moc"
