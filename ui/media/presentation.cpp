#include "ui/media/presentation.h"

#include <stdexcept>

namespace danlu {

MediumPresentation presentationOf(Medium medium) {
    switch (medium) {
        case Medium::Video:
        case Medium::Image:
            return videoPresentation();
        case Medium::Voice:
            return speechPresentation();
        case Medium::Text:
            return textPresentation();
    }
    throw std::invalid_argument("There is no such medium");
}

}  // namespace danlu
