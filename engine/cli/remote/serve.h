#pragma once

#include <string>

namespace danlu::cli {

/// Serves a window on standard input and output. With a job's folder, it runs that job for such a server instead.
int serve(const std::string& jobFolder);

}  // namespace danlu::cli
