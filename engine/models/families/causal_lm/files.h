#pragma once

#include "models/api/family.h"

namespace danlu::language {

/// Llama and Qwen2 in Hugging Face's folders.
Family family();

}  // namespace danlu::language
