#include "ui/widgets/busy_dialog.h"

#include <QDialog>
#include <QTimer>
#include <future>

#include "app/preferences/language.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/layout.h"

namespace danlu {

void copyWithDialog(QWidget* window, const std::function<void()>& copy) {
    runWithDialog(window, Tr::tr("Copying the checkpoint..."), copy);
}

void runWithDialog(QWidget* window, const QString& words, const std::function<void()>& work) {
    constexpr std::chrono::milliseconds kUnnoticed{100};
    std::future<void> result = std::async(std::launch::async, work);
    const auto isDone = [&](std::chrono::milliseconds patience) {
        return result.wait_for(patience) == std::future_status::ready;
    };
    // Closing the dialog does not stop the work, so it comes back.
    while (!isDone(kUnnoticed)) {
        QDialog dialog(window);
        dialog.setObjectName("busy-dialog");
        dialog.setWindowTitle(Tr::tr("Danlu"));
        dialog.setMinimumWidth(320);
        dialog.setCursor(Qt::BusyCursor);
        layOutPage(dialog, {label(words, TextRole::Strong)});
        QTimer watch;
        QObject::connect(&watch, &QTimer::timeout, &dialog, [&] {
            if (isDone({})) dialog.accept();
        });
        watch.start(kUnnoticed);
        dialog.exec();
    }
    result.get();
}

}  // namespace danlu
