#include <QComboBox>
#include <QTest>

#include "app/format.h"
#include "base/installation.h"
#include "helpers/fixtures.h"
#include "support/suite.h"

namespace danlu::test {

class ModelsPageTests : public QObject {
    Q_OBJECT

    /// A download reports half its bytes, and then answers with the file "answer" once that exists.
    static constexpr const char* kEngine = R"sh(
        if [ "$1" = download ]; then
            echo "$HF_ENDPOINT $*" >> "$here/calls"
            echo '{"event": "progress", "done": 3221225472, "total": 6442450944, "bytes_per_second": 0}'
            until [ -e "$here/answer" ]; do sleep 0.05; done
            cat "$here/answer"
            if grep -q error "$here/answer"; then rm "$here/answer"; exit 1; fi
            mv "$here/answer" "$here/done"
            exit
        fi
        [ -e "$here/done" ] && done=true || done=false
        echo '{"releases": [{"name": "a/one", "title": "<b>One", "downloaded": '$done'}, {"name": "a/two"}]}'
    )sh";

private Q_SLOTS:
    static void aDroppedFolderIsScannedRememberedAndLeadsToTheWizard() {
        const Scratch scratch;
        const ScopedVariable cache("HF_HUB_CACHE", (scratch / "hub").c_str());
        fs::copy(starterModelFolder(), scratch / "模型", fs::copy_options::recursive);
        fs::resize_file(scratch / "模型/text_encoder/model.safetensors", 100'000);
        Session session;
        session.click("nav-models");
        session.drop(scratch.path());
        session.reopen();
        session.click("nav-models");
        QTRY_VERIFY_WITH_TIMEOUT(session.text("problem:model.safetensors").contains("ends too early"), kPatience);
        QVERIFY(session.offers("download:Wan-AI/Wan2.1-T2V-1.3B"));
        session.click("use:diffusion_pytorch_model.safetensors");
        QCOMPARE(session.workspace().draft.form().path("model.path"), scratch / "模型");
        QVERIFY(session.visible("model-path") != nullptr);

        session.click("nav-models");
        session.click("remove-model-folder");
        QVERIFY(session.workspace().preferences.modelFolders().isEmpty());
    }

    static void theWizardListsReleasesWhateverBecomesOfTheScan_data() {
        QTest::addColumn<QString>("scan");
        QTest::newRow("slow") << "exec sleep 600";
        QTest::newRow("failed") << "exit 1";
    }

    static void theWizardListsReleasesWhateverBecomesOfTheScan() {
        QFETCH(QString, scan);
        const Scratch scratch;
        const ScriptedEngine engine(R"(case "$*" in models*/*) )" + scan.toStdString() + R"(;; esac
            echo '{"releases": [{"name": "a/one", "medium": "text"}]}')");
        Session session;
        session.workspace().preferences.setModelFolders({toQString(scratch.path())});
        for (const char* button : {"new-job", "goal-text", "next"}) session.click(button);
        QTRY_VERIFY_WITH_TIMEOUT(session.visible("a/one"), kPatience);
        const ModelLibrary& library = session.workspace().models;
        QVERIFY(library.isScanning() || library.scanError());
    }

    static void downloadsQueuePauseFailAndFinishWhileOtherPagesAreShown() {
        const ScriptedEngine engine(kEngine);
        Session session;
        session.click("nav-models");
        session.type("download-mirror", "http://127.0.0.1:1");
        session.click("download:a/two");
        QTRY_COMPARE_WITH_TIMEOUT(session.text("download-progress"), "3.0 GB of 6.0 GB downloaded", kPatience);
        session.find<QComboBox>("download-source").setCurrentIndex(1);
        session.click("download:a/one");
        session.click("pause:a/two");
        writeFileAtomically(engine.file("answer"),
                            R"({"error": {"code": "download.checksum", "arguments": {"name": "x"}}})"
                            "\n");
        QTRY_VERIFY_WITH_TIMEOUT(session.text("failure:a/one").startsWith("x arrived damaged"), kPatience);
        QCOMPARE(readFile(engine.file("calls")),
                 "http://127.0.0.1:1 download --json --events --from huggingface -- a/two\n"
                 "http://127.0.0.1:1 download --json --events --from modelscope -- a/one\n");

        session.click("download:a/one");
        QVERIFY(session.visible("failure:a/one") == nullptr);
        session.click("nav-history");
        writeFileAtomically(engine.file("answer"), "{}\n");
        QTRY_VERIFY_WITH_TIMEOUT(session.workspace().models.transfers().empty(), kPatience);
        session.click("nav-models");
        session.click("use:a/one");
        QCOMPARE(session.workspace().draft.form().path("model.path"), "a/one");
    }
};

const Suite<ModelsPageTests> kModelsPageSuite;

}  // namespace danlu::test

#include "models_page_test.moc"
