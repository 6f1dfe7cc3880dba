#include <QTest>

#include "helpers/encoder_checks.h"
#include "helpers/weight_fixtures.h"
#include "models/catalogue.h"
#include "support/environment.h"
#include "support/scratch.h"
#include "support/suite.h"

namespace danlu::test {

/// `danlu-cli inspect` on files that have the header of a released one, and no data.
class ReleasedFilesTests : public QObject {
    Q_OBJECT

    Scratch m_hub;
    ScopedVariable m_cache{"HF_HUB_CACHE", m_hub.path().c_str()};

private Q_SLOTS:
    /// The counts are the published ones, except for STDiT2's, which is that of the makers' code.
    static void eachIsRecognisedWholeAndCutOff_data() {
        QTest::addColumn<QString>("family");
        QTest::addColumn<QString>("component");
        QTest::addColumn<qint64>("parameters");
        const auto add = [](const char* list, const char* family, const char* component, qint64 parameters) {
            QTest::newRow(list) << family << component << parameters;
        };
        add("wan2.1-t2v-1.3b", "wan", "transformer", 1'418'996'800);
        add("wan-t2v-14b", "wan", "transformer", 14'288'491'584);
        add("wan-t2v-14b-diffusers", "wan", "transformer", 14'288'491'584);
        add("wan2.1-i2v-14b", "wan", "transformer", 16'394'878'784);
        add("wan2.2-i2v-a14b", "wan", "transformer", 14'288'901'184);
        add("wan2.2-ti2v-5b", "wan", "transformer", 4'999'787'712);
        add("wan2.2-vae", "wan", "vae", 704'688'668);
        add("wan-clip-xlm-roberta", "wan", "image_encoder", 1'193'014'785);
        add("wan-umt5-xxl", "wan", "text_encoder", 5'680'910'336);
        add("opensora-stdit2", "opensora", "transformer", 768'271'300);
        add("t5-v1_1-xxl", "opensora", "text_encoder", 4'762'310'656);
        add("wan2.1-vae", "wan", "vae", 126'892'531);
        add("hunyuanvideo-dit", "hunyuan", "transformer", 12'821'012'544);
        add("hunyuanvideo-dit-diffusers", "hunyuan", "transformer", 12'821'012'544);
        add("hunyuanvideo-dit-comfyui", "hunyuan", "transformer", 12'821'012'544);
        add("hunyuanvideo-vae", "hunyuan", "vae", 246'478'803);
        add("hunyuanvideo-vae-comfyui", "hunyuan", "vae", 246'478'803);
        // Llama 3's 8,030,261,248, without its output layer and with 64 more tokens.
        add("llava-llama-3-8b", "hunyuan", "text_encoder", 7'505'186'816);
        add("clip-l-text", "hunyuan", "text_encoder_2", 123'060'480);
    }

    static void eachIsRecognisedWholeAndCutOff() {
        QFETCH(QString, family);
        QFETCH(QString, component);
        QFETCH(qint64, parameters);
        const Scratch scratch;
        const Json shapes = readJsonFile(goldenFile(c10::str("shapes/", QTest::currentDataTag(), ".json")));
        const fs::path file = writeSparseFile(scratch / "a/b/c/weights.safetensors", shapes);
        const Json report = askCommandLine({"inspect", file});
        QVERIFY2(!report.contains("error"), report.dump().c_str());
        QCOMPARE(report.at("family"), family.toStdString());
        QCOMPARE(report.at("components").begin().key(), component.toStdString());
        QCOMPARE(report.at("parameters"), parameters);
        QCOMPARE(report.at("missing"), Json::array());
        QCOMPARE(report.at("unexpected"), Json::array());
        QCOMPARE(report.at("complete"), true);

        fs::resize_file(file, fs::file_size(file) / 2);
        const Assembly cut = inspectModel({file});
        const Part& part = cut.files.parts.at(component.toStdString());
        QVERIFY(!part.complete && part.difference.count() == 0 && cut.problem);
    }

    static void aMissingLastBlockIsNotTakenForASmallerModel() {
        const Scratch scratch;
        Json shapes = readJsonFile(goldenFile("shapes/wan2.1-t2v-1.3b.json"));
        Json lost = Json::array();
        for (const auto& [name, shape] : shapes.items()) {
            if (name.starts_with("blocks.29.")) lost.push_back(name);
        }
        for (const Json& name : lost) shapes.erase(name.get<std::string>());
        shapes["stray"] = {1};
        const Json report = askCommandLine({"inspect", writeSparseFile(scratch / "a.safetensors", shapes)});
        QCOMPARE(report.at("missing"), lost);
        QCOMPARE(report.at("unexpected"), Json::array({"stray"}));
    }
};

const Suite<ReleasedFilesTests> kReleasedFilesSuite;

}  // namespace danlu::test

#include "released_files_test.moc"
