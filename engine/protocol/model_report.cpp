#include "protocol/model_report.h"

namespace danlu {
namespace {

/// A tokenizer is a component that has nothing but a path.
void mapComponents(Wire& wire, ModelReport& report) {
    Json all = report.components;
    for (const auto& [key, path] : report.tokenizers) all[key] = {{"path", path}};
    wire.field("components", all);
    if (!wire.isReading()) return;
    for (const auto& [key, entry] : all.items()) {
        if (entry.contains("what")) {
            entry.get_to(report.components[key]);
        } else {
            entry.at("path").get_to(report.tokenizers[key]);
        }
    }
}

}  // namespace

void mapFields(Wire& wire, ComponentReport& report) {
    wire.field("path", report.path);
    wire.field("family", report.family);
    wire.field("component", report.component);
    wire.field("variant", report.variant);
    wire.field("layout", report.layout);
    wire.field("type", report.type);
    wire.field("title", report.title);
    wire.field("bytes", report.bytes);
    wire.field("parameters", report.parameters);
    wire.field("what", report.what);
    wire.field("model", report.model);
    wire.field("role", report.role);
    wire.field("release", report.release);
    wire.field("problem", report.problem);
}

void mapFields(Wire& wire, ModelReport& report) {
    wire.field("family", report.family);
    wire.field("variant", report.variant);
    wire.field("parameters", report.parameters);
    wire.field("missing", report.missing);
    wire.field("unexpected", report.unexpected);
    wire.field("complete", report.complete);
    wire.field("pipeline", report.pipeline);
    wire.field("miniature", report.miniature);
    mapComponents(wire, report);
    wire.field("variants", report.variants);
    wire.field("trainable_parts", report.trainableParts);
    wire.field("needs", report.needs);
    wire.field("defaults", report.defaults);
    wire.field("geometry", report.geometry);
    wire.field("problem", report.problem);
}

void mapFields(Wire& wire, EditionInfo& edition) {
    wire.required("name", edition.name);
    wire.field("bytes", edition.bytes);
    wire.field("fetched_bytes", edition.fetchedBytes);
}

void mapFields(Wire& wire, ReleaseInfo& release) {
    wire.required("name", release.name);
    wire.field("title", release.title);
    wire.field("family", release.family);
    wire.field("variant", release.variant);
    wire.field("medium", release.medium);
    wire.field("bytes", release.bytes);
    wire.field("fetched_bytes", release.fetchedBytes);
    wire.field("licence", release.licence);
    wire.field("licence_address", release.licenceAddress);
    wire.field("licence_note", release.licenceNote);
    wire.field("downloaded", release.downloaded);
    wire.field("trainable_parts", release.trainableParts);
    wire.field("about", release.about);
    wire.field("preference", release.preference);
    wire.field("editions", release.editions);
    wire.field("variants", release.variants);
    wire.field("turbo_twin", release.turboTwin);
}

void mapFields(Wire& wire, ModelListing& listing) {
    wire.field("releases", listing.releases);
    wire.field("found", listing.found);
    wire.field("cache", listing.cache);
}

void mapFields(Wire& wire, TokenizerReport& report) {
    wire.required("geometry", report.geometry);
    wire.required("defaults", report.defaults);
    wire.nullable("limit", report.limit);
}

void mapFields(Wire& wire, TokenCounts& counts) {
    wire.required("tokens", counts.tokens);
}

}  // namespace danlu
