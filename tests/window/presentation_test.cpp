#include "ui/media/presentation.h"

#include <QFile>
#include <QTest>
#include <memory>

#include "app/host/local_host.h"
#include "app/playback/sound_device.h"
#include "job/settings.h"
#include "support/suite.h"
#include "ui/dataset/item_view.h"

namespace danlu::test {

/// What must hold of each medium's entry in the window's table, so that a new one cannot be left half filled in.
class PresentationTests : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase_data() {
        QTest::addColumn<Medium>("medium");
        for (const Medium medium : kAllMedia) QTest::newRow(nameOf(medium)) << medium;
    }

    void itOffersOnlySettingsThatTheMediumHas() {
        QFETCH_GLOBAL(Medium, medium);
        const MediumPresentation presentation = presentationOf(medium);
        QVERIFY(!presentation.wizard.essentialKeys.empty());
        for (const std::string_view key : presentation.wizard.essentialKeys)
            QVERIFY2(findSetting(key).appliesTo(medium), std::string(key).c_str());
        QCOMPARE(presentation.previews.hasReference, findSetting("preview.reference").appliesTo(medium));
    }

    void itHasAllItsWordsAndIcons() {
        QFETCH_GLOBAL(Medium, medium);
        const auto [name, dataset, wizard, previews, results] = presentationOf(medium);
        for (const QString& words :
             {name, dataset.invitation.title, dataset.invitation.hint, dataset.searchHint, dataset.table.captionTitle,
              wizard.aboutOwnModel, wizard.misfitAdvice, wizard.itemsName, previews.gridHint})
            QVERIFY(!words.isEmpty());
        for (const QString& icon : {dataset.invitation.icon, previews.icon})
            QVERIFY2(QFile::exists(":/icons/" + icon + ".svg"), qPrintable(icon));
    }

    void itsPreviewsCanBeTakenInOnTheGridsTab() {
        QFETCH_GLOBAL(Medium, medium);
        const PreviewPresentation previews = presentationOf(medium).previews;
        QVERIFY(previews.playsInCells || previews.hasPlayerBelowGrid);
        // The reference stands beside the player, and only the selection says which preview that has.
        QVERIFY(previews.hasPlayerBelowGrid || !previews.hasReference);
        QVERIFY(!previews.hasPlayerBelowGrid || previews.gridSelection == QAbstractItemView::SingleSelection);
    }

    void itsPanelShowsAnItemWithoutTracks() {
        QFETCH_GLOBAL(Medium, medium);
        const DatasetPresentation presentation = presentationOf(medium).dataset;
        LocalHost host;
        DatasetModel dataset(host);
        SoundDevice sound([](const Sound&) { return nullptr; });
        const std::unique_ptr<ItemView> panel(presentation.makePanel(dataset, sound));
        panel->setItem({.path = "unreadable", .examined = true});
        QCOMPARE(panel->findChild<QLabel*>("item-name")->text(), "unreadable");
        QCOMPARE(panel->editor() != nullptr, presentation.captions.has_value());
    }
};

const Suite<PresentationTests> kPresentationSuite;

}  // namespace danlu::test

#include "presentation_test.moc"
