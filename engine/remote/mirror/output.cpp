#include "remote/mirror/output.h"

#include "job/safekeeping.h"
#include "remote/mirror/parcel.h"
#include "remote/mirror/vetting.h"

namespace danlu::remote {

void fetchOutput(Client& client, const std::string& job, const fs::path& name, const fs::path& target,
                 const std::stop_token& stop) {
    FarFolder far(client, job, stop);
    const PartialFolder parts(target.parent_path() / "parts");
    Parcel parcel(far.list(name), parts.path());
    if (parcel.files().empty()) throw Refused(refusalOf(name.filename()));
    while (!parcel.advance(far)) continue;
    PartialFolder whole(target.parent_path());
    parcel.moveInto(whole.path(), name.parent_path());
    whole.commit();
}

}  // namespace danlu::remote
