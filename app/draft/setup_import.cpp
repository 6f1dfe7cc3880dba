#include "app/draft/setup_import.h"

#include "app/format.h"
#include "job/course/automatic.h"
#include "protocol/command_reports.h"

namespace danlu {

SetupImport::SetupImport(EngineHost& host, JobForm& form) : m_host(host), m_form(form) {
    connect(&form, &JobForm::cleared, this, [this] {
        m_query.cancel();
        setState({});
    });
}

bool SetupImport::openJobFile(const fs::path& file) try {
    if (file.extension() != ".toml") return false;
    Json values = JobFile::read(file).values();
    if (!values.contains("model.path") && !values.contains("version")) return false;
    const JobFolder folder(fs::absolute(file).parent_path());
    if (file.filename() == folder.jobFile().filename()) values = askedValues(folder, std::move(values));
    m_form.loadImported(std::move(values));
    setState({.format = file.filename().string()});
    return true;
} catch (const InputError&) {
    return false;  // The engine says whose it is, or what is wrong with it.
}

void SetupImport::start(const fs::path& file) {
    if (openJobFile(file)) return;
    const auto receive = [this](const EngineAnswer<ImportReport>& answer) {
        if (answer.error || !answer.report) return setState({.error = answer.error});
        m_form.loadImported(answer.report->job);
        State done{.format = answer.report->format, .notes = answer.report->notes};
        for (const OmittedOptions& omitted : answer.report->omitted) done.notes.push_back(omitted.asNote());
        setState(std::move(done));
    };
    m_query.ask<ImportReport>(m_host, {"import", {toQString(fs::absolute(file))}}, receive);
    setState({.waiting = true});
}

void SetupImport::setState(State state) {
    m_state = std::move(state);
    Q_EMIT changed();
}

}  // namespace danlu
