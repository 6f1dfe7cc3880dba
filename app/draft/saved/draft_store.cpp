#include "app/draft/saved/draft_store.h"

#include <QDebug>

#include "app/draft/typing_pause.h"
#include "base/error.h"

namespace danlu {
namespace {

constexpr int kDraftVersion = 1;

}  // namespace

DraftStore::DraftStore(JobForm& form, fs::path file) : m_form(form), m_file(std::move(file)) {
    restore();
    m_pause.setSingleShot(true);
    connect(&m_pause, &QTimer::timeout, this, &DraftStore::save);
    connect(&form, &JobForm::changed, this, [this] { m_pause.start(kTypingPause); });
}

DraftStore::~DraftStore() {
    if (m_pause.isActive()) save();
}

void DraftStore::restore() {
    std::error_code ignored;
    if (!fs::exists(m_file, ignored)) return;
    try {
        const Json state = readJsonFile(m_file);
        if (state.at("version") == kDraftVersion) return m_form.restore(state);
    } catch (const std::exception& error) {
        qWarning() << "The draft cannot be read:" << error.what();
        m_form.startOver();
        m_form.forgetDiscarded();
    }
    // It is damaged or from a newer release, and the next change would overwrite it.
    fs::rename(m_file, fs::path(m_file) += ".unread", ignored);
}

void DraftStore::save() try {
    Json state = m_form.state();
    state["version"] = kDraftVersion;
    makeFolder(m_file.parent_path());
    writeFileAtomically(m_file, toLine(state));
} catch (const std::exception& error) {
    qWarning() << "The draft cannot be saved:" << error.what();
}

}  // namespace danlu
