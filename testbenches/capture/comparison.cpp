#include "testbenches/capture/comparison.h"

#include <fmt/core.h>

#include <algorithm>

#include "testbenches/capture/habits.h"

namespace stormsim::capture {
namespace {

/// Keeps the first field that differs.
class Fields {
  public:
    void number(const char* name, u64 recorded, u64 model) {
        if (text_.empty() && recorded != model) {
            text_ = fmt::format("has {} {}, and the model's has {}", name, recorded, model);
        }
    }
    void address(const char* name, u64 recorded, u64 model) {
        if (text_.empty() && recorded != model) {
            text_ = fmt::format("has {} {:#x}, and the model's has {:#x}", name, recorded, model);
        }
    }
    /// As far as both go.
    void bytes(const char* name, std::span<const u8> recorded, std::span<const u8> model) {
        const std::size_t both = std::min(recorded.size(), model.size());
        if (text_.empty() &&
            !std::equal(model.begin(), model.begin() + static_cast<i64>(both), recorded.begin())) {
            text_ = fmt::format("differs from the model's in byte {} of its {}",
                                std::ranges::mismatch(recorded, model).in1 - recorded.begin(), name);
        }
    }

    [[nodiscard]] const std::string& text() const { return text_; }

  private:
    std::string text_;
};

std::string startup_difference(const Startup& recorded, const Startup& model, bool crc_is_asked_for) {
    Fields fields;
    fields.bytes("key", {reinterpret_cast<const u8*>(recorded.key.data()), kStartupKeyBytes},
                 {reinterpret_cast<const u8*>(model.key.data()), kStartupKeyBytes});
    fields.number("revision", recorded.revision, model.revision);
    fields.number("reject flag", recorded.rejects, model.rejects);
    fields.number("marker flag", recorded.markers, model.markers);
    fields.number("CRC flag", recorded.crc || crc_is_asked_for, model.crc || crc_is_asked_for);
    fields.number("enhanced flag", recorded.enhanced, model.enhanced);
    fields.number("IRD", recorded.inbound_reads, model.inbound_reads);
    fields.number("ORD", recorded.outbound_reads, model.outbound_reads);
    fields.number("peer-to-peer flag", !recorded.rtrs.empty(), !model.rtrs.empty());
    fields.number("private data of length", recorded.private_data.size(), model.private_data.size());
    fields.bytes("private data", recorded.private_data, model.private_data);
    return fields.text();
}

std::string message_difference(const Message& recorded, const Message& model, bool is_rtr) {
    const DdpHeader& theirs = recorded.header;
    const DdpHeader& ours = model.header;
    Fields fields;
    fields.number("opcode", raw(theirs.opcode()), raw(ours.opcode()));
    fields.number("DDP version", raw(theirs.ddp_version()), raw(ours.ddp_version()));
    fields.number("RDMAP version", raw(theirs.rdmap_version()), raw(ours.rdmap_version()));
    fields.number("queue number", raw(theirs.queue), raw(ours.queue));
    fields.number("MSN", theirs.msn, ours.msn);
    fields.number("message offset", theirs.message_offset, ours.message_offset);
    // The STags of a ready-to-receive message are its sender's choice.
    if (!is_rtr && (theirs.tagged() || invalidates(theirs.opcode()))) {
        fields.address("STag", raw(theirs.key), raw(ours.key));
        fields.address("tagged offset", raw(theirs.tagged_offset), raw(ours.tagged_offset));
    }
    if (theirs.opcode() == RdmapOpcode::ReadRequest && ours.opcode() == RdmapOpcode::ReadRequest) {
        const ReadRequest asked = recorded.read_request();
        const ReadRequest repeated = model.read_request();
        fields.number("size", asked.bytes, repeated.bytes);
        if (!is_rtr) {
            fields.address("source STag", raw(asked.source_key), raw(repeated.source_key));
            fields.address("source offset", asked.source_offset, repeated.source_offset);
        }
        if (asked.bytes > 0) {
            fields.address("sink STag", raw(asked.sink_key), raw(repeated.sink_key));
            fields.address("sink offset", asked.sink_offset, repeated.sink_offset);
        }
        return fields.text();
    }
    if (recorded.complete || recorded.payload.size() > model.payload.size()) {
        fields.number("length", recorded.payload.size(), model.payload.size());
    }
    fields.bytes("payload", recorded.payload, model.payload);
    return fields.text();
}

class Comparison {
  public:
    Comparison(const Recording& recording, u32 end, const Transcript& model)
        : recording_(recording),
          end_(end),
          own_(recording.ends[end]),
          peer_(recording.ends[other(end)]),
          model_(model) {}

    [[nodiscard]] std::optional<Divergence> of_startup() const {
        if (!own_.startup) {
            return std::nullopt;
        }
        const bool crc_is_asked_for = end_ == kResponder && peer_.startup && peer_.startup->crc;
        return at(own_.stream.frame_at(0), end_ == kInitiator ? "MPA Request" : "MPA Reply",
                  model_.startup ? startup_difference(*own_.startup, *model_.startup, crc_is_asked_for)
                                 : "is not sent by the model");
    }

    [[nodiscard]] std::optional<Divergence> of_stream() const {
        if (const auto& fault = model_.messages.fault) {
            return Divergence{
                model_.stream.frame_at(fault->start),
                fmt::format("as the {}, the model sends an FPDU that {}", end_name(end_), fault->text)};
        }
        if (const auto& found = model_.stream.contradiction()) {
            return Divergence{found->frame,
                              fmt::format("as the {}, the model sends byte {} again with another value",
                                          end_name(end_), found->offset)};
        }
        return std::nullopt;
    }

    [[nodiscard]] std::optional<Divergence> of_terminate(const std::optional<Ending>& ending) const {
        const std::optional<Message>& ours = model_.messages.terminate;
        if (!ending) {
            return !ours || !goes_on_after(model_.frame_of(*ours))
                       ? std::nullopt
                       : std::optional(Divergence{
                             model_.frame_of(*ours),
                             fmt::format(
                                 "the model refuses it with the Terminate {}, and the recorded {} sends none",
                                 describe(read_complaint(*ours).code), end_name(end_))});
        }
        const Message& theirs = own_.messages.terminate.value();
        const std::string name = "Terminate " + describe(ending->recorded);
        if (ending->misquotes) {
            return at(own_.frame_of(theirs), name,
                      "has no cause: it quotes a header that the peer never sent");
        }
        if (!ours) {
            return at(own_.frame_of(theirs), name,
                      ending->offender
                          ? fmt::format("has no cause: the model accepts frame {}, as the rest of the "
                                        "capture says that it must",
                                        peer_.stream.frame_at(peer_.messages.fpdus[*ending->offender].start))
                          : "has no cause: it quotes no FPDU of the peer, and the model refuses none");
        }
        if (const TerminateCode code = read_complaint(*ours).code; code != ending->expected) {
            return at(own_.frame_of(theirs), name,
                      fmt::format("is not the model's, which refuses frame {} with {}",
                                  model_.frame_of(*ours), describe(code)));
        }
        Fields fields;
        fields.number("queue number", raw(theirs.header.queue), raw(ours->header.queue));
        fields.number("MSN", theirs.header.msn, ours->header.msn);
        return at(own_.frame_of(theirs), name, fields.text());
    }

    [[nodiscard]] std::optional<Divergence> of_requests() const {
        const Messages& ours = model_.messages;
        // The recorded end may have had more Reads outstanding than the chip can.
        const bool is_held_back = ours.reads.size() >= peer_.messages.responses.size() + kMostReads - 1;
        const std::vector<Message>& recorded = own_.messages.requests;
        for (std::size_t index = 0; index < recorded.size(); ++index) {
            if (index == ours.requests.size()) {
                return is_held_back ? std::nullopt : about(recorded[index], "is not sent by the model");
            }
            if (auto found = of_message(recorded[index], ours.requests[index],
                                        index == 0 && recording_.starts_with_rtr(end_))) {
                return found;
            }
        }
        return std::nullopt;
    }

    [[nodiscard]] std::optional<Divergence> of_responses() const {
        const std::vector<Message>& recorded = own_.messages.responses;
        const std::vector<Message>& ours = model_.messages.responses;
        const std::vector<u32>& reads = peer_.messages.reads;
        for (std::size_t index = 0; index < recorded.size(); ++index) {
            if (index == ours.size()) {
                return about(recorded[index],
                             index < reads.size() ? "is not sent by the model" : "answers no Read Request");
            }
            if (auto found = of_message(recorded[index], ours[index], false)) {
                return found;
            }
        }
        if (recorded.size() >= std::min(ours.size(), reads.size()) || !recording_.closed_in_order() ||
            own_.messages.fault) {
            return std::nullopt;
        }
        const u64 frame = peer_.frame_of(peer_.messages.requests[reads[recorded.size()]]);
        const bool crossed_a_fin = std::ranges::any_of(
            recording_.connection.segments,
            [&](const RecordedSegment& each) { return each.has(TcpFlags::Fin) && each.frame < frame; });
        return crossed_a_fin ? std::nullopt
                             : std::optional(Divergence{
                                   frame, fmt::format("the model answers this Read Request, and the "
                                                      "recorded {} closes without doing so",
                                                      end_name(end_))});
    }

  private:
    /// An ACK does not count, as TCP may send one before a Terminate.
    [[nodiscard]] bool goes_on_after(u64 frame) const {
        return std::ranges::any_of(recording_.connection.segments, [&](const RecordedSegment& each) {
            return each.from == end_ && each.frame > frame &&
                   (!each.payload.empty() || each.has(TcpFlags::Fin));
        });
    }

    [[nodiscard]] std::optional<Divergence> of_message(const Message& recorded, const Message& model,
                                                       bool is_rtr) const {
        const bool is_abandoned = !recorded.complete && recording_.closed_in_order() && !own_.messages.fault;
        return about(recorded, is_abandoned ? "has no last FPDU, though the connection closes in order"
                                            : message_difference(recorded, model, is_rtr));
    }

    [[nodiscard]] std::optional<Divergence> about(const Message& recorded,
                                                  const std::string& difference) const {
        return at(own_.frame_of(recorded), opcode_name(recorded.opcode()), difference);
    }

    [[nodiscard]] std::optional<Divergence> at(u64 frame, const std::string& what,
                                               const std::string& difference) const {
        if (difference.empty()) {
            return std::nullopt;
        }
        return Divergence{frame, fmt::format("the {}'s {} {}", end_name(end_), what, difference)};
    }

    const Recording& recording_;
    u32 end_;
    const Transcript& own_;
    const Transcript& peer_;
    const Transcript& model_;
};

}  // namespace

std::optional<Divergence> compare(const Recording& recording, u32 end, const Transcript& model,
                                  const std::optional<Ending>& ending) {
    const Comparison comparison(recording, end, model);
    for (const std::optional<Divergence>& found :
         {comparison.of_startup(), comparison.of_stream(), comparison.of_terminate(ending),
          comparison.of_requests(), comparison.of_responses()}) {
        if (found) {
            return found;
        }
    }
    return std::nullopt;
}

}  // namespace stormsim::capture
