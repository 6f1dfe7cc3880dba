#include "protocol/portable_job.h"

namespace danlu {
namespace {

/// JSON holds only Unicode, and archives from Windows unpack to names in GBK. Such a path also goes as its bytes.
void mapPath(Wire& wire, const std::string& key, fs::path& path) {
    wire.field(key.c_str(), path);
    std::optional<std::vector<std::uint8_t>> bytes;
    if (const Json text = path; !wire.isReading() && Json::parse(toLine(text)) != text)
        bytes.emplace(path.native().begin(), path.native().end());
    wire.field((key + "_bytes").c_str(), bytes);
    if (bytes && wire.isReading()) path = std::string(bytes->begin(), bytes->end());
}

}  // namespace

void mapFields(Wire& wire, PortableFile& file) {
    mapPath(wire, "source", file.source);
    mapPath(wire, "name", file.name);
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
