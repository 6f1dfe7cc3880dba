#include "ui/media/presentation.h"

#include <stdexcept>

namespace danlu {

MediumPresentation presentationOf(Medium medium) {
    switch (medium) {
        case Medium::Video:
            return videoPresentation();
        case Medium::Image:
            return imagePresentation();
        case Medium::Voice:
            return speechPresentation();
        case Medium::Text:
            return textPresentation();
    }
    throw std::invalid_argument("There is no such medium");
}

}  // namespace danlu
