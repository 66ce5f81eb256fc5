#pragma once

// What each end of a recorded connection sent.

#include "testbenches/capture/findings.h"
#include "testbenches/capture/messages.h"
#include "testbenches/capture/reassembly.h"
#include "testbenches/capture/startup.h"

namespace stormsim::capture {

/// All that one end sent, be it recorded or the model.
struct Transcript {
    Reassembly stream;
    std::optional<Startup> startup;
    Messages messages;
    bool sent_fin = false;
    bool sent_reset = false;

    [[nodiscard]] u64 frame_of(const Message& message) const { return stream.frame_at(message.start); }
};

struct Recording {
    Connection connection;
    std::array<Transcript, 2> ends;
    bool responder_sends_first = false;

    /// Whether the Reply accepted the Request.
    [[nodiscard]] bool is_established() const;
    /// How `end` frames its FPDUs on an established connection.
    [[nodiscard]] MpaFraming framing(u32 end) const;
    /// What the initiator's first message is for, if the Reply agreed to peer-to-peer set-up.
    [[nodiscard]] Rtr rtr() const;
    /// Whether the end's first request is that message, which no application posts or receives.
    [[nodiscard]] bool starts_with_rtr(u32 end) const { return end == kInitiator && rtr() != Rtr::None; }
    /// Whether both ends closed it with neither a Terminate nor a reset.
    [[nodiscard]] bool closed_in_order() const;
};

/// Reports what is wrong whatever the model does: checksums, CRCs and FPDUs that no sender may send.
Recording read_recording(Connection connection, Findings& findings);

}  // namespace stormsim::capture
