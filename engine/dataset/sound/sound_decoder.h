#pragma once

#include <span>
#include <string_view>

#include "dataset/media/media_file.h"
#include "dataset/sound/resampler.h"

namespace danlu {

/// Picks a file's sound track, and decodes it frame by frame. Failures throw InputError.
class SoundDecoder {
public:
    /// What differs between recordings and clips.
    struct Rules {
        /// The codes of the messages.
        const char* damaged = nullptr;
        const char* unsupported = nullptr;
        /// How many frames that cannot be decoded are passed over.
        int mostFaults = 0;
        /// Whether a packet that cannot be read ends the track, as one such fault. Otherwise it is damage.
        bool endsAtBadPacket = false;
    };

    SoundDecoder(fs::path file, const Rules& rules);

    /// False if the file is none of `formats`. One that is may still have no track.
    bool open(const char* formats);
    /// False at the track's end.
    bool decodeFrame();
    /// Goes to `stamp` of any of the file's streams, or to a place before it. False if there is none.
    bool seek(const AVStream& stream, std::int64_t stamp);
    [[noreturn]] void failAsDamaged() const;

    [[nodiscard]] const fs::path& file() const { return m_file; }
    [[nodiscard]] MediaFile& input() { return m_input; }
    [[nodiscard]] bool isFormat(std::string_view name) const;
    [[nodiscard]] std::span<AVStream* const> streams() const { return {m_format->streams, m_format->nb_streams}; }
    [[nodiscard]] bool hasTrack() const { return m_track != nullptr; }
    [[nodiscard]] const AVStream& track() const { return *m_track; }
    [[nodiscard]] bool hasFaults() const { return m_faults > 0; }
    /// The one that was decoded last. Only a frame tells the true rate: HE-AAC's header gives half of it.
    [[nodiscard]] const AVFrame& frame() const { return *m_frame; }
    [[nodiscard]] Resampler::Input frameFormat() const {
        return {m_frame->format, m_frame->sample_rate, m_frame->ch_layout.nb_channels};
    }

private:
    void openCodec();
    void feed();
    void tolerateFault();

    fs::path m_file;
    Rules m_rules;
    MediaFile m_input;
    AVFormatContext* m_format = nullptr;
    AVStream* m_track = nullptr;
    ffmpeg::Codec m_codec;
    ffmpeg::Picture m_frame;
    int m_faults = 0;
};

}  // namespace danlu
