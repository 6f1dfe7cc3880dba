#include "helpers/photographs.h"

#include <QApplication>
#include <QComboBox>
#include <QDialog>
#include <QPainter>
#include <QTest>

namespace danlu::test {

void photograph(Session& session, const QString& name, const std::function<void()>& arrange) {
    const QString folder = qEnvironmentVariable("DANLU_SCREENSHOTS");
    if (folder.isEmpty()) return;
    session.window().resize(1280, 720);
    for (const int language : {1, 0}) {
        session.find<QComboBox>("language").setCurrentIndex(language);
        QTest::qWait(50);
        if (arrange) arrange();
        QTest::qWait(700);  // Previews are decoded in the background.
        if (QWidget* focused = session.window().focusWidget()) focused->clearFocus();
        QPixmap picture = session.window().grab();
        if (auto* dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget())) {
            QPainter painter(&picture);
            painter.fillRect(picture.rect(), QColor(0, 0, 0, 80));
            painter.drawPixmap(picture.rect().center() - dialog->rect().center(), dialog->grab());
            dialog->reject();
        }
        picture.save(folder + '/' + name + (language == 1 ? "-zh.png" : "-en.png"));
    }
}

}  // namespace danlu::test
