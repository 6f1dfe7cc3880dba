#include "ui/dataset/cache_status.h"

#include <QMessageBox>

#include "app/format.h"
#include "app/preferences/language.h"
#include "base/error.h"
#include "dataset/cache_folders.h"
#include "ui/widgets/layout.h"

namespace danlu {

CacheStatus::CacheStatus() {
    m_clear = button("clear-cache", Tr::tr("Clear the cache..."), [this] {
        auto* question = new QMessageBox(
            QMessageBox::NoIcon, Tr::tr("Clear the cache"),
            Tr::tr("Jobs will encode their clips and captions again, which can take hours for a large dataset. Your "
                   "own files stay as they are."),
            QMessageBox::Cancel, this);
        question->setAttribute(Qt::WA_DeleteOnClose);
        QPushButton* confirm = question->addButton(Tr::tr("Clear the cache"), QMessageBox::AcceptRole);
        confirm->setObjectName("confirm-clear");
        connect(confirm, &QPushButton::clicked, this, [this] { measure(true); });
        question->open();
    });
    m_size->setObjectName("cache-size");
    setLayout(row({m_size, m_clear}, space::kMedium));
    measure(false);
}

void CacheStatus::measure(bool clearFirst) {
    m_clear->setEnabled(false);
    m_background.start([this, clearFirst](const Background::Task& task) {
        std::optional<Message> failure;
        try {
            if (clearFirst) clearCache();
        } catch (const InputError& error) {
            failure = error.message();
        }
        task.post([this, failure, bytes = cacheBytes()] {
            m_size->setText(failure ? say(*failure) : Tr::tr("Cache: %1").arg(formatSize(bytes)));
            m_clear->setEnabled(bytes > 0);
        });
    });
}

}  // namespace danlu
