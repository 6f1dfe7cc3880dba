#include "protocol/command_reports.h"

namespace danlu {

void mapFields(Wire& wire, PictureFacts& picture) {
    wire.field("width", picture.width);
    wire.field("height", picture.height);
    wire.field("frames", picture.frames);
    wire.field("fps", picture.fps);
}

void mapFields(Wire& wire, SoundFacts& sound) {
    wire.field("seconds", sound.seconds);
    wire.field("rate", sound.rate);
}

void mapFields(Wire& wire, GeneratedFile& file) {
    wire.required("path", file.path);
    wire.inlined("width", file.picture);
    wire.inlined("seconds", file.sound);
    wire.field("text", file.text);
}

void mapFields(Wire& wire, ExportReport& report) {
    wire.field("path", report.path);
    wire.field("steps", report.steps);
}

void mapFields(Wire& wire, OmittedOptions& omitted) {
    wire.field("names", omitted.names);
    wire.field("reason", omitted.reason);
}

void mapFields(Wire& wire, ImportReport& report) {
    wire.field("format", report.format);
    wire.field("job", report.job);
    wire.field("notes", report.notes);
    wire.field("missing", report.missing);
    wire.field("omitted", report.omitted);
    wire.field("path", report.path);
}

}  // namespace danlu
