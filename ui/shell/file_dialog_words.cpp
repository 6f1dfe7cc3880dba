#include "ui/shell/file_dialog_words.h"

#include <QApplication>
#include <QDateTime>
#include <QFileDialog>
#include <QFileSystemModel>
#include <QStyledItemDelegate>
#include <QTreeView>

#include "app/format.h"
#include "app/preferences/language.h"

namespace danlu {
namespace {

/// As QFileSystemModel numbers them.
enum FileColumn : std::uint8_t { SizeColumn = 1, TypeColumn, DateColumn };

class FileFactsDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        QStyledItemDelegate::initStyleOption(option, index);
        const auto* files = qobject_cast<const QFileSystemModel*>(index.model());
        if (files == nullptr) return;
        const QFileInfo file = files->fileInfo(index);
        if (index.column() == DateColumn) {
            option->text = QLocale().toString(files->lastModified(index), QLocale::ShortFormat);
        } else if (index.column() == SizeColumn) {
            option->text = file.isDir() ? QString() : formatSize(file.size());
        } else {
            option->text = file.isDir() ? Tr::tr("Folder") : Tr::tr("%1 file").arg(file.suffix().toUpper()).trimmed();
        }
    }
};

class FileDialogWatch : public QObject {
public:
    using QObject::QObject;

    bool eventFilter(QObject* watched, QEvent* event) override {
        if (event->type() != QEvent::Show || qobject_cast<QFileDialog*>(watched) == nullptr) return false;
        // The desktop's own dialog has no such view.
        if (auto* view = watched->findChild<QTreeView*>("treeView")) {
            auto* delegate = new FileFactsDelegate(view);
            for (const int each : {SizeColumn, TypeColumn, DateColumn}) view->setItemDelegateForColumn(each, delegate);
            view->setColumnWidth(DateColumn, view->fontMetrics().horizontalAdvance("0000/00/00 00:00 00"));
        }
        return false;
    }
};

}  // namespace

void translateFileDialogs(QObject* owner) {
    QApplication::instance()->installEventFilter(new FileDialogWatch(owner));
}

}  // namespace danlu
