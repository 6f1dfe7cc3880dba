#include "helpers/encoder_checks.h"
#include "helpers/training_checks.h"
#include "helpers/typed_model.h"
#include "helpers/weight_fixtures.h"
#include "models/catalogue.h"
#include "models/families/cosyvoice/folder.h"
#include "models/shared/onnx.h"
#include "support/environment.h"
#include "support/errors.h"
#include "support/scratch.h"
#include "support/suite.h"
#include "weights/stored_weights.h"

namespace danlu::test {

/// CosyVoice's folders, read and written.
class CosyVoiceFilesTests : public QObject {
    Q_OBJECT

    Scratch m_hub;
    ScopedVariable m_cache{"HF_HUB_CACHE", m_hub.path().c_str()};

    static fs::path copyOf(const char* version, const Scratch& scratch) {
        fs::copy(goldenFile("cosyvoice") / version, scratch / "model", fs::copy_options::recursive);
        return scratch / "model";
    }

    static void replaceIn(const fs::path& file, const std::string& from, const std::string& to) {
        std::string text = readFile(file);
        writeFileAtomically(file, text.replace(text.find(from), from.size(), to));
    }

    static TensorMap tensorsIn(const fs::path& file) {
        const StoredWeights stored(WeightSet{{file}});
        TensorMap tensors;
        for (const std::string& name : stored.names()) tensors[name] = stored.tensor(name).clone();
        return tensors;
    }

    static std::string problemOf(const ModelSource& source) {
        return refusal([&] { return openModel(source); }).code;
    }

    /// With 1 added to each weight.
    static void exportChanged(const Model& model, const fs::path& folder, const std::map<std::string, Voice>& voices) {
        voiceModel(model).writeFolder(
            folder, [&](const std::string& name) { return model.trainable().weights->tensor(name) + 1; }, voices);
    }

private Q_SLOTS:
    static void eachVersionIsRecognised() {
        for (const auto& [folder, variant] : {std::pair("v1", "300M"), {"v2", "2-0.5B"}, {"v3", "3-0.5B"}}) {
            for (const fs::path& path :
                 {goldenFile("cosyvoice") / folder, goldenFile("cosyvoice") / folder / "llm.pt"}) {
                const Json report = askCommandLine({"inspect", path});
                QVERIFY2(!report.contains("problem") && !report.contains("error"), report.dump().c_str());
                QCOMPARE(report.at("family"), "cosyvoice");
                QCOMPARE(report.at("variant"), variant);
                QCOMPARE(report.at("geometry").at("medium"), "voice");
                QCOMPARE(report.at("miniature"), true);
                QCOMPARE(report.at("components").size(), 4U);
                std::int64_t parameters = 0;
                for (const auto& [name, tensor] : tensorsIn(goldenFile("cosyvoice") / folder / "llm.pt"))
                    parameters += name == cosyvoice::kQwenOutput ? 0 : tensor.numel();
                QCOMPARE(report.at("components").at(kTransformer).at("parameters"), parameters);
            }
        }
    }

    static void theSecondLanguageModelOfTheThirdVersionIsPassedOver() {
        const Scratch scratch;
        const fs::path folder = copyOf("v3", scratch);
        fs::copy(folder / "llm.pt", folder / "llm.rl.pt");
        QCOMPARE(openModel({folder})->files().path(kTransformer), folder / "llm.pt");
        QCOMPARE(openModel({folder / "llm.rl.pt"})->files().path(kTransformer), folder / "llm.rl.pt");
    }

    static void whatIsMissingIsNamed() {
        for (const auto& [version, file, code] :
             {std::tuple("v1", "cosyvoice.yaml", "config.cosyvoice_absent"),
              {"v2", "cosyvoice2.yaml", "config.cosyvoice_absent"},
              {"v1", "multilingual.tiktoken", "cosyvoice_vocabulary_missing"},
              {"v1", "flow.pt", "config.cosyvoice_incomplete"},
              {"v2", "speech_tokenizer_v2.onnx", "config.cosyvoice_incomplete"},
              {"v2", "CosyVoice-BlankEN/config.json", "config.cosyvoice_incomplete"}}) {
            const Scratch scratch;
            fs::remove(copyOf(version, scratch) / file);
            QCOMPARE(problemOf({scratch / "model"}), code);
        }
    }

    static void anotherVersionIsRefusedByName() {
        const Scratch scratch;
        replaceIn(copyOf("v1", scratch) / "cosyvoice.yaml", "whisper.tokenizer", "cosyvoice.tokenizer.tokenizer");
        QCOMPARE(refusal([&] { return openModel({scratch / "model"}); }).arguments.value("version", ""),
                 "CosyVoice-300M-25Hz");
    }

    static void loadingIsStrict() {
        const Scratch scratch;
        const fs::path folder = copyOf("v1", scratch);
        TensorMap weights = tensorsIn(folder / "llm.pt");
        weights["llm.encoders.1.self_attn.pos_bias"] = weights.extract("llm.encoders.1.self_attn.pos_bias_v").mapped();
        saveWeights(folder / "llm.pt", weights);
        QCOMPARE(problemOf({folder}), "weights_mismatch");
    }

    static void theVocabularyMayLieElsewhereAndGoesIntoTheExport() {
        const Scratch scratch;
        const fs::path folder = copyOf("v1", scratch);
        fs::rename(folder / "multilingual.tiktoken", scratch / "words.tiktoken");
        exportChanged(*openModel({folder, {{kTokenizer, scratch / "words.tiktoken"}}}), scratch / "export", {});
        QCOMPARE(problemOf({scratch / "export"}), "no error");
    }

    static void anExportHasTheSourcesTensorsAndOnlyOneNetworkChanged() {
        for (const char* version : {"v1", "v2", "v3"}) {
            for (const std::string part : {"llm", "flow"}) {
                Scratch scratch;
                const fs::path source = copyOf(version, scratch);
                scratch.write("model/llm.llm.fp32.zip", "compiled from the old weights");
                exportChanged(*openModel({.path = source, .part = part}), scratch / "export", {});
                for (const std::string network : {"llm", "flow", "hift"}) {
                    const TensorMap before = tensorsIn(source / (network + ".pt"));
                    const TensorMap after = tensorsIn(scratch / "export" / (network + ".pt"));
                    QCOMPARE(keysOf(after), keysOf(before));
                    for (const auto& [name, tensor] : before)
                        QVERIFY2(largestError(after.at(name), network == part ? tensor + 1 : tensor) == 0,
                                 name.c_str());
                }
                for (const fs::directory_entry& entry : fs::recursive_directory_iterator(source)) {
                    const fs::path name = entry.path().lexically_relative(source);
                    QVERIFY2(fs::exists(scratch / "export" / name) == (name.extension() != ".zip"), name.c_str());
                }
                QCOMPARE(problemOf({scratch / "export"}), "no error");
            }
        }
    }

    static void aTrainersCheckpointIsExportedFlatWithItsTiedTensorStoredOnce() {
        const Scratch scratch;
        const fs::path source = goldenFile("cosyvoice/v2");
        const TensorMap weights = tensorsIn(source / "llm.pt");
        const fs::path checkpoint = saveWeights(scratch / "exp/mp_rank_00_model_states.pt", weights, "module");
        exportChanged(*openModel({source, {{kTransformer, checkpoint}}}), scratch / "export", {});
        const StoredWeights written(WeightSet{{scratch / "export/llm.pt"}});
        QCOMPARE(written.names(), keysOf(weights));
        QCOMPARE(written.tensor(cosyvoice::kQwenOutput).const_data_ptr(),
                 written.tensor(cosyvoice::kQwenEmbedding).const_data_ptr());
    }

    static void newSpeakersAreRegisteredBesideTheOldOnes() {
        const Scratch scratch;
        const std::unique_ptr<Model> model = openModel({goldenFile("cosyvoice/v1")});
        const TensorMap reference{{cosyvoice::kSpeechTokens, at::arange(9)},
                                  {cosyvoice::kMel, Random(1).normal({15, 80})}};
        const Voice voice{Random(2).normal({24}), reference, "Hello.", true};
        exportChanged(*model, scratch / "export",
                      {{"A. Speaker", voice}, {"bare", {voice.vector, reference, "Hello."}}});

        const std::map<std::string, Voice> voices = voiceModel(*openModel({scratch / "export"})).voices();
        QCOMPARE(Json(keysOf(voices)), Json({"A. Speaker", "bare", "中文女"}));
        const Voice& added = voices.at("A. Speaker");
        QVERIFY(added.vector.equal(voice.vector) && voices.at("bare").reference.empty());
        for (const auto& [name, tensor] : reference) QVERIFY(added.reference.at(name).equal(tensor));
        QVERIFY(added.reference.at(cosyvoice::kTextTokens)
                    .equal(voiceModel(*model).encodeTranscript("Hello.").at(cosyvoice::kTextTokens)));
        const TensorMap written = tensorsIn(scratch / "export/spk2info.pt");
        QVERIFY(written.at("中文女.embedding")
                    .equal(tensorsIn(goldenFile("cosyvoice/v1/spk2info.pt")).at("中文女.embedding")));

        // A job that starts from this export was not asked to pass its recording on.
        exportChanged(*openModel({scratch / "export"}), scratch / "again", {});
        const TensorMap again = tensorsIn(scratch / "again/spk2info.pt");
        for (const auto& [name, tensor] : again)
            QVERIFY2(name.ends_with("embedding") || name.ends_with("_len") || tensor.numel() == 0, name.c_str());
        // The makers' inference_cross_lingual deletes these without asking.
        for (const char* key :
             {"prompt_text", "prompt_text_len", "llm_prompt_speech_token", "llm_prompt_speech_token_len"})
            QVERIFY(again.contains(c10::str("A. Speaker.", key)));
    }

    static void anExportPassesOnNoNotesOrPaths() {
        Scratch scratch;
        const fs::path source = copyOf("v2", scratch);
        const std::string released = readFile(source / "cosyvoice2.yaml");
        scratch.write("model/CosyVoice-BlankEN/notes.txt", "private");
        for (const char* path : {"/home/lu/qwen", "'/home/lu/my qwen'"}) {
            writeFileAtomically(source / "cosyvoice2.yaml", released);
            replaceIn(source / "cosyvoice2.yaml", "path: ''", c10::str("path: ", path));
            fs::remove_all(scratch / "export");
            exportChanged(*openModel({source}), scratch / "export", {});
            QCOMPARE(readFile(scratch / "export/cosyvoice2.yaml"), released);
            QVERIFY(!fs::exists(scratch / "export/CosyVoice-BlankEN/notes.txt"));
        }
    }

    static void anEarlyCosyVoice2OpensAndKeepsItsForm() {
        const Scratch scratch;
        const fs::path config = copyOf("v2", scratch) / "cosyvoice.yaml";
        fs::rename(scratch / "model/cosyvoice2.yaml", config);
        replaceIn(config, "CausalConditionalDecoder", "ConditionalDecoder");
        replaceIn(config, "static_chunk_size: !ref <chunk_size> * <token_mel_ratio>", "causal: True");
        replaceIn(config, "static_chunk_size: !ref <chunk_size>", "");
        const cosyvoice::FlowConfig flow = cosyvoice::ModelConfig::parse(cosyvoice::ModelConfig::read(config)).flow;
        QVERIFY(flow.causal && flow.encoder.chunk == 25 && flow.chunk == 50);
        exportChanged(*openModel({scratch / "model"}), scratch / "export", {});
        QCOMPARE(readFile(scratch / "export/cosyvoice.yaml"), readFile(config));
    }

    static void anInstructionTakesTheSpeakersPlaceInTraining() {
        const std::unique_ptr<Model> model = openModel({goldenFile("cosyvoice/v1")});
        const auto placesBesideText = [&](const std::string& transcript) {
            const Example example{{{cosyvoice::kSpeechTokens, at::arange(9)}, {kSpeakerVector, at::ones({24})}},
                                  voiceModel(*model).encodeTranscript(transcript)};
            return model->trainingInputs({&example, 1}, {}).at("order").size(1) -
                   example.text.at(cosyvoice::kTextTokens).numel();
        };
        // The start, the speaker, the task and the speech.
        QCOMPARE(placesBesideText("Hello."), 12);
        QCOMPARE(placesBesideText("Slowly.<endofprompt>Hello."), 11);
    }

    /// Its makers' code refuses a prompt without one, also that of a registered speaker.
    static void cosyVoice3AlwaysReadsAnInstruction() {
        const Scratch scratch;
        const std::unique_ptr<Model> model = openModel({goldenFile("cosyvoice/v3")});
        const auto tokensOf = [&](const std::string& text) {
            return voiceModel(*model).encodeTranscript(text).at(cosyvoice::kTextTokens);
        };
        const Tensor usual = tokensOf("You are a helpful assistant.<|endofprompt|>Hello.");
        QVERIFY(tokensOf("Hello.").equal(usual));
        QVERIFY(tokensOf("Slowly.<|endofprompt|>Hello.").numel() < usual.numel());
        const TensorMap reference{{cosyvoice::kSpeechTokens, at::arange(9)}, {cosyvoice::kMel, at::zeros({18, 80})}};
        exportChanged(*model, scratch / "export", {{"Lu", {at::ones({24}), reference, "Hello.", true}}});
        QVERIFY(tensorsIn(scratch / "export/spk2info.pt").at("Lu.prompt_text")[0].to(at::kLong).equal(usual));
    }

    static void aLastShortSegmentIsPooledByItsOwnLength() {
        const OnnxNetwork pooling(goldenFile("cosyvoice/padded_pooling.onnx"), "", {{at::kFloat, {1, 1, -1}}});
        QVERIFY(at::allclose(pooling.run({at::ones({1, 1, 210})}), at::ones({3})));
    }
};

const Suite<CosyVoiceFilesTests> kCosyVoiceFilesSuite;

}  // namespace danlu::test

#include "cosyvoice_files_test.moc"
