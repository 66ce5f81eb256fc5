#pragma once

// One direction of a connection after its start-up, read as FPDUs and RDMAP messages.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/wire/iwarp.h"
#include "testbenches/capture/connection.h"

namespace stormsim::capture {

struct ReadRequest {
    Key sink_key{};
    u64 sink_offset = 0;
    u32 bytes = 0;
    Key source_key{};
    u64 source_offset = 0;
};

struct Message {
    DdpHeader header{};  ///< Of its first FPDU
    Offset start = 0;
    std::vector<u8> payload;
    bool complete = false;

    [[nodiscard]] RdmapOpcode opcode() const { return header.opcode(); }
    [[nodiscard]] ReadRequest read_request() const;
};

struct Fpdu {
    DdpHeader header{};
    Offset start = 0;
    Offset end = 0;
    u32 message = 0;     ///< Among the requests, or among the responses
    u32 payload_at = 0;  ///< In that message
    u64 progress = 0;    ///< At its end
};

/// The first FPDU that no sender may send. Nothing behind it is read.
struct FpduFault {
    Offset start = 0;
    Offset end = 0;
    std::string text;
    bool is_crc = false;
};

/// How requests and responses interleave is the sender's choice, so they are listed apart.
class Messages {
  public:
    Messages() = default;
    /// `start` is the stream's first byte after its start-up frame.
    Messages(Offset start, MpaFraming framing) : start_(start), end_(start), framing_(framing) {}

    /// Takes the whole FPDUs that `stream` has gained.
    void read(std::span<const u8> stream);

    /// Where the next FPDU starts.
    [[nodiscard]] Offset end() const { return end_; }
    [[nodiscard]] MpaFraming framing_at(Offset offset) const {
        return framing_.after(static_cast<u32>(offset - start_));
    }
    [[nodiscard]] const Message& message_of(const Fpdu& fpdu) const;
    [[nodiscard]] std::span<const u8> payload_of(const Fpdu& fpdu) const;

    // Progress counts bytes of payload and ends of messages, so it means the same however a stream is cut up.
    [[nodiscard]] u64 progress() const { return fpdus.empty() ? 0 : fpdus.back().progress; }
    [[nodiscard]] u64 progress_at(Offset offset) const;
    /// The end of the last FPDU that lies within so much progress.
    [[nodiscard]] Offset offset_of(u64 progress) const;

    std::vector<Fpdu> fpdus;
    std::vector<Message> requests;  ///< Sends, Writes and Read Requests
    std::vector<u32> reads;         ///< The places of the Read Requests among them
    std::vector<Message> responses;
    std::optional<Message> terminate;
    std::optional<FpduFault> fault;

  private:
    [[nodiscard]] std::string objection_to(const DdpHeader& header) const;
    void add(const DdpHeader& header, std::span<const u8> payload, Offset end);

    Offset start_ = 0;
    Offset end_ = 0;
    MpaFraming framing_{};
};

/// Whether bytes of unknown kind start with an FPDU's header.
bool looks_like_fpdu(std::span<const u8> bytes);

const char* opcode_name(RdmapOpcode opcode);

}  // namespace stormsim::capture
