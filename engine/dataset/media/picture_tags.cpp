#include "dataset/media/picture_tags.h"

#include <webp/demux.h>

namespace danlu {
namespace {

/// 0 past the end.
std::size_t numberAt(std::string_view bytes, std::size_t offset, std::size_t size, bool isBigEndian) {
    if (offset + size > bytes.size()) return 0;
    std::size_t number = 0;
    for (std::size_t index = 0; index < size; ++index)
        number = number << 8U | static_cast<unsigned char>(bytes[offset + (isBigEndian ? index : size - 1 - index)]);
    return number;
}

/// An EXIF block has the layout of a TIFF file.
long orientationIn(std::string_view tiff) {
    constexpr std::size_t kOrientationTag = 0x112;
    constexpr std::size_t kEntryBytes = 12;
    if (tiff.starts_with("Exif") && tiff.size() > 6) tiff.remove_prefix(6);
    const auto read = [&](std::size_t offset, std::size_t size) {
        return numberAt(tiff, offset, size, tiff.starts_with("MM"));
    };
    const std::size_t directory = read(4, 4);
    for (std::size_t index = 0; index < read(directory, 2); ++index) {
        const std::size_t entry = directory + 2 + index * kEntryBytes;
        if (read(entry, 2) == kOrientationTag) return static_cast<long>(read(entry + 8, 2));
    }
    return 1;
}

std::string_view pngChunk(std::string_view png, std::string_view name) {
    for (std::size_t at = 8; at + 8 <= png.size(); at += 12 + numberAt(png, at, 4, true)) {
        if (png.substr(at + 4, 4) == name) return png.substr(at + 8, numberAt(png, at, 4, true));
    }
    return {};
}

std::string_view webpChunk(std::string_view webp, const char* name) {
    const WebPData data{reinterpret_cast<const std::uint8_t*>(webp.data()), webp.size()};
    const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> demuxer(WebPDemux(&data), WebPDemuxDelete);
    WebPChunkIterator found{};
    if (!demuxer || WebPDemuxGetChunk(demuxer.get(), name, 1, &found) == 0) return {};
    return {reinterpret_cast<const char*>(found.chunk.bytes), found.chunk.size};
}

}  // namespace

void applyPictureTags(std::string_view file, Appearance& look) {
    if (file.starts_with("\x89PNG")) look.orient(orientationIn(pngChunk(file, "eXIf")));
    if (file.starts_with("II") || file.starts_with("MM")) look.orient(orientationIn(file));
    if (!file.starts_with("RIFF")) return;
    look.orient(orientationIn(webpChunk(file, "EXIF")));
    look.profile = webpChunk(file, "ICCP");
}

}  // namespace danlu
