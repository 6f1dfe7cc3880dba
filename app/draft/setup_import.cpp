#include "app/draft/setup_import.h"

#include "app/format.h"
#include "protocol/command_reports.h"

namespace danlu {

SetupImport::SetupImport(EngineHost& host, JobForm& form) : m_host(host), m_form(form) {
    connect(&form, &JobForm::cleared, this, [this] {
        m_query.cancel();
        setState({});
    });
}

void SetupImport::start(const fs::path& file) {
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
