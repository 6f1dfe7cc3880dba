#include <QComboBox>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>
#include <QTest>

#include "app/format.h"
#include "app/preferences/language.h"
#include "helpers/fixtures.h"
#include "support/source_folder.h"
#include "support/suite.h"
#include "ui/tools/lora_dialog.h"

namespace danlu::test {

class LoraDialogTests : public QObject {
    Q_OBJECT

    static QString outcomeOfStart(const QDialog& dialog) {
        auto* start = dialog.findChild<QPushButton*>("start-lora");
        start->click();
        std::ignore = QTest::qWaitFor([&] { return start->isEnabled(); }, kPatience);
        return dialog.findChild<QWidget*>("lora-outcome")->accessibleName();
    }

    static void photograph(QDialog& dialog, const QString& name) {
        QCoreApplication::processEvents();
        if (const QString folder = qEnvironmentVariable("DANLU_SCREENSHOTS"); !folder.isEmpty())
            dialog.grab().save(folder + "/" + name + ".png");
    }

private Q_SLOTS:
    void aLoraIsResizedAndMergedFromTheModelsPage() {
        Session session;
        const Scratch scratch;
        const fs::path golden = sourceFolder() / "tests/golden/wan";
        session.click("nav-models");
        session.click("lora-tools");
        auto& dialog = dynamic_cast<LoraDialog&>(*session.window().findChild<QDialog*>());
        auto* tool = dialog.findChild<QComboBox*>("lora-tool");
        auto* output = dialog.findChild<QLineEdit*>("lora-output");
        const auto canStart = [&] { return dialog.findChild<QPushButton*>("start-lora")->isEnabled(); };

        dialog.findChild<QLineEdit*>("lora-input")->setText(toQString(golden / "adapter.safetensors"));
        tool->setCurrentIndex(static_cast<int>(LoraTool::Resize));
        QVERIFY(output->placeholderText().endsWith("adapter-resized.safetensors"));
        QVERIFY(!canStart());
        dialog.findChild<QSpinBox*>("lora-rank")->setValue(2);
        output->setText(toQString(scratch / "small.safetensors"));
        QVERIFY(outcomeOfStart(dialog).contains("a LoRA of rank 2 on 20 layers"));
        photograph(dialog, "lora-resize-en");
        QVERIFY(outcomeOfStart(dialog).contains("already exists"));

        tool->setCurrentIndex(static_cast<int>(LoraTool::Merge));
        QVERIFY(!canStart());
        dialog.findChild<QComboBox*>("lora-model")->setEditText(toQString(golden / "model"));
        dialog.findChild<QPushButton*>("add-lora")->click();
        dialog.findChildren<QLineEdit*>("lora-input").back()->setText(toQString(scratch / "small.safetensors"));
        output->setText(toQString(scratch / "merged"));
        QVERIFY(outcomeOfStart(dialog).contains("20 weights changed"));
        QVERIFY(fs::exists(scratch / "merged/model_index.json"));
        photograph(dialog, "lora-merge-en");

        session.find<QComboBox>("language").setCurrentIndex(static_cast<int>(Language::Chinese));
        QCoreApplication::processEvents();
        LoraDialog extraction(session.workspace(), {.tool = LoraTool::Extract,
                                                    .inputs = {{scratch / "merged"}},
                                                    .model = {{"model.path", (golden / "model").string()}}});
        extraction.show();
        extraction.findChild<QLineEdit*>("lora-output")->setText(toQString(scratch / "again.safetensors"));
        QVERIFY(outcomeOfStart(extraction).contains("共 20 层"));
        photograph(extraction, "lora-extract-zh");
    }
};

const Suite<LoraDialogTests> kLoraDialogSuite;

}  // namespace danlu::test

#include "lora_dialog_test.moc"
