#include <libheif/heif.h>

#include <mutex>
#include <utility>

#include "base/error.h"
#include "dataset/media/picture_source.h"

namespace danlu {
namespace {

template <class Object, auto release>
using HeifOwner = std::unique_ptr<Object, std::integral_constant<decltype(release), release>>;

class HeifSource : public PictureSource {
public:
    explicit HeifSource(fs::path file) : m_file(std::move(file)) {
        static std::once_flag once;
        std::call_once(once, heif_init, nullptr);
        const std::string bytes = readPictureFile(m_file);
        m_contentHash = std::hash<std::string>()(bytes);
        const HeifOwner<heif_context, heif_context_free> context(heif_context_alloc());
        check(heif_context_read_from_memory_without_copy(context.get(), bytes.data(), bytes.size(), nullptr));
        heif_image_handle* primary = nullptr;
        check(heif_context_get_primary_image_handle(context.get(), &primary));
        const HeifOwner<heif_image_handle, heif_image_handle_release> handle(primary);
        checkPixels(m_file, heif_image_handle_get_width(primary), heif_image_handle_get_height(primary));
        decode(primary);
        readColours(primary);
    }

    TimedPicture next() override { return {std::move(m_picture)}; }

    [[nodiscard]] Appearance appearance(const AVFrame& firstPicture) const override {
        Appearance look = appearanceOf(firstPicture);
        look.profile = m_profile;
        return look;
    }

    [[nodiscard]] Extent extent() const override { return {1, 0, m_contentHash}; }

private:
    void check(const heif_error& error) const {
        if (error.code == heif_error_Ok) return;
        if (error.code != heif_error_Unsupported_feature)
            throw InputError("media_damaged", {{"path", m_file.string()}});
        throw InputError("media_unsupported", {{"path", m_file.string()}, {"kind", error.message}});
    }

    /// The library applies the file's turns, flips and crop.
    void decode(const heif_image_handle* handle) {
        const bool hasAlpha = heif_image_handle_has_alpha_channel(handle) != 0;
        const HeifOwner<heif_decoding_options, heif_decoding_options_free> options(heif_decoding_options_alloc());
        options->convert_hdr_to_8bit = 1;
        heif_image* decoded = nullptr;
        check(heif_decode_image(handle, &decoded, heif_colorspace_RGB,
                                hasAlpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB, options.get()));
        const HeifOwner<heif_image, heif_image_release> image(decoded);
        int rowBytes = 0;
        const std::uint8_t* pixels = heif_image_get_plane_readonly(decoded, heif_channel_interleaved, &rowBytes);
        m_picture = pictureOfPixels(pixels, rowBytes, heif_image_get_width(decoded, heif_channel_interleaved),
                                    heif_image_get_height(decoded, heif_channel_interleaved),
                                    hasAlpha ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24);
    }

    void readColours(const heif_image_handle* handle) {
        m_profile.resize(heif_image_handle_get_raw_color_profile_size(handle));
        if (!m_profile.empty()) check(heif_image_handle_get_raw_color_profile(handle, m_profile.data()));
        heif_color_profile_nclx* tags = nullptr;
        if (heif_image_handle_get_nclx_color_profile(handle, &tags).code != heif_error_Ok) return;
        // Both libraries number these as ITU-T H.273 does.
        m_picture->color_primaries = static_cast<AVColorPrimaries>(tags->color_primaries);
        m_picture->color_trc = static_cast<AVColorTransferCharacteristic>(tags->transfer_characteristics);
        heif_nclx_color_profile_free(tags);
    }

    fs::path m_file;
    std::size_t m_contentHash = 0;
    ffmpeg::Picture m_picture;
    std::string m_profile;
};

}  // namespace

std::unique_ptr<PictureSource> openHeif(const fs::path& file) {
    return std::make_unique<HeifSource>(file);
}

}  // namespace danlu
