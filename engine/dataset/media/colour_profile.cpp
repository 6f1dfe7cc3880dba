#include "dataset/media/colour_profile.h"

#include <lcms2.h>

namespace danlu {

std::optional<ColourProfile> ColourProfile::from(const std::string& bytes) {
    using Profile = std::unique_ptr<void, cmsBool (*)(cmsHPROFILE)>;
    if (bytes.empty()) return std::nullopt;
    const Profile own(cmsOpenProfileFromMem(bytes.data(), static_cast<cmsUInt32Number>(bytes.size())), cmsCloseProfile);
    if (!own) return std::nullopt;
    const Profile srgb(cmsCreate_sRGBProfile(), cmsCloseProfile);
    const cmsUInt32Number layout =
        cmsGetColorSpace(own.get()) == cmsSigGrayData ? (TYPE_GRAY_8 | EXTRA_SH(2)) : TYPE_RGB_8;
    cmsHTRANSFORM transform = cmsCreateTransform(own.get(), layout, srgb.get(), TYPE_RGB_8, INTENT_PERCEPTUAL, 0);
    if (transform == nullptr) return std::nullopt;
    ColourProfile profile;
    profile.m_transform.reset(transform, cmsDeleteTransform);
    return profile;
}

void ColourProfile::toSrgb(std::span<std::uint8_t> rgb) const {
    cmsDoTransform(m_transform.get(), rgb.data(), rgb.data(), static_cast<cmsUInt32Number>(rgb.size() / 3));
}

}  // namespace danlu
