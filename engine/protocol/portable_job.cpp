#include "protocol/portable_job.h"

namespace danlu {

void mapFields(Wire& wire, PortableFile& file) {
    wire.field("source", file.source);
    wire.required("name", file.name);
    wire.field("bytes", file.bytes);
    if (wire.isReading() || file.source.empty()) wire.field("text", file.text);
}

void mapFields(Wire& wire, NeededDownload& download) {
    wire.required("name", download.name);
    wire.field("edition", download.edition);
    wire.field("include", download.patterns);
}

void mapFields(Wire& wire, PortableJob& job) {
    wire.required("job_file", job.jobFile);
    wire.field("inputs", job.inputs);
    wire.field("progress", job.progress);
    wire.field("downloads", job.downloads);
    wire.field("step", job.step);
    wire.field("notes", job.notes);
}

void mapFields(Wire& wire, PackReport& report) {
    wire.field("path", report.path);
    wire.field("files", report.files);
    wire.field("bytes", report.bytes);
    wire.field("step", report.step);
    wire.field("downloads", report.downloads);
    wire.field("notes", report.notes);
}

}  // namespace danlu
