#include "testbenches/capture/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "models/hsi/cause.h"
#include "models/hsi/object_control.h"

namespace stormsim::capture {
namespace {

/// What an FPDU needs of a region.
struct Need {
    Region region;
    const Message* response = nullptr;  ///< To a Read, if the capture has it
};

Extent extent_at(u64 start, u64 bytes) { return {start, start + std::min(bytes, ~start)}; }

constexpr Access kWritable = Access::LocalWrite | Access::RemoteWrite;

class Planner {
  public:
    Planner(const Recording& recording, u32 end, Findings& findings)
        : own_(recording.ends[end]),
          peer_(recording.ends[other(end)]),
          peer_has_rtr_(recording.starts_with_rtr(other(end))),
          findings_(findings),
          plan_{.phases = {{}},
                .end = std::numeric_limits<Offset>::max(),
                .ending = infer_ending(recording, end, findings)} {}

    Plan make() && {
        const std::vector<Fpdu>& fpdus = peer_.messages.fpdus;
        if (plan_.ending && plan_.ending->offender && !plan_.ending->is_local) {
            offender_ = &fpdus[*plan_.ending->offender];
        }
        for (const Fpdu& fpdu : fpdus) {
            if (!take(fpdu)) {
                return std::move(plan_);
            }
        }
        if (const std::optional<FpduFault>& fault = peer_.messages.fault) {
            start_phase(fault->start).is_final = plan_.ending.has_value();
            plan_.end = fault->end;
        }
        return std::move(plan_);
    }

  private:
    /// A region costs its pages, so a phase's may be only this much larger than what is used of it.
    static constexpr u64 kMostUnusedBytes = 1U << 20U;
    /// The model would answer Reads that the capture does not, whatever their size.
    static constexpr u64 kMostUnansweredBytes = 64U << 20U;

    /// False if nothing behind it is given to the model.
    bool take(const Fpdu& fpdu) {
        const RdmapOpcode opcode = fpdu.header.opcode();
        if (opcode == RdmapOpcode::Terminate) {
            start_phase(fpdu.start).is_final = true;
            plan_.end = fpdu.end;
            return false;
        }
        const std::optional<Need> need = need_of(fpdu);
        // An STag may be invalidated twice, as siw has it.
        const bool is_stale = need && !invalidates(opcode) && is_invalid(need->region.key, fpdu);
        if (&fpdu == offender_ || is_stale) {
            start_phase(fpdu.start).is_final = plan_.ending.has_value();
            plan_.end = fpdu.end;
            if (need && !is_stale) {
                provide_for_refusal(*need, fpdu);
            }
            expect(fpdu);
            return false;
        }
        if (need && opcode == RdmapOpcode::ReadRequest && need->response == nullptr &&
            (unanswered_bytes_ += need->region.extent.bytes()) > kMostUnansweredBytes) {
            findings_.warn(frame_of(fpdu),
                           "from here on nothing was replayed: too much of the Reads is unanswered");
            plan_.end = fpdu.start;
            return false;
        }
        if (is_full(fpdu) || (need && conflicts(*need))) {
            start_phase(fpdu.start);
        }
        if (need) {
            provide(*need);
        }
        expect(fpdu);
        count(fpdu);
        return true;
    }

    [[nodiscard]] std::optional<Need> need_of(const Fpdu& fpdu) const {
        const DdpHeader& header = fpdu.header;
        const Messages& ours = own_.messages;
        Need need;
        if (header.opcode() == RdmapOpcode::Write) {
            need.region = {header.key, extent_at(raw(header.tagged_offset), header.payload_bytes()),
                           kWritable};
        } else if (header.opcode() == RdmapOpcode::ReadResponse && fpdu.message < ours.reads.size()) {
            // It is the request that names the sink, so that a response which strays is refused.
            const ReadRequest read = ours.requests[ours.reads[fpdu.message]].read_request();
            need.region = {read.sink_key, extent_at(read.sink_offset, read.bytes), kWritable};
        } else if (header.opcode() == RdmapOpcode::ReadRequest) {
            const ReadRequest read = peer_.messages.message_of(fpdu).read_request();
            need = {{read.source_key, extent_at(read.source_offset, read.bytes), Access::RemoteRead},
                    reads_ < ours.responses.size() ? &ours.responses[reads_] : nullptr};
        } else if (invalidates(header.opcode()) && header.last()) {
            const auto known = known_.find(header.key);
            need.region = {header.key, extent_at(known == known_.end() ? 0 : known->second.extent.start, 1),
                           kWritable};
        }
        const u64 bytes = need.region.extent.bytes();
        return bytes > 0 && bytes <= kMostMessageBytes ? std::optional(need) : std::nullopt;
    }

    /// An invalidated STag can be registered again, but the peer could only have learnt that from a request.
    [[nodiscard]] bool is_invalid(Key key, const Fpdu& fpdu) const {
        const auto invalidated = invalidated_.find(key);
        if (invalidated == invalidated_.end()) {
            return false;
        }
        const std::vector<Message>& requests = own_.messages.requests;
        const auto next = std::ranges::partition_point(
            requests, [&](const Message& each) { return own_.frame_of(each) < invalidated->second; });
        return next == requests.end() || own_.frame_of(*next) > frame_of(fpdu);
    }

    [[nodiscard]] bool is_full(const Fpdu& fpdu) const {
        const u32 inbound_limit = own_.startup.value().inbound_reads;
        if (tally_.needs.size() >= Plan::kMostMessagesInPhase) {
            return true;
        }
        return fpdu.payload_at == 0 &&
               (tally_.messages >= Plan::kMostMessagesInPhase ||
                (fpdu.header.opcode() == RdmapOpcode::ReadResponse && tally_.responses >= kMostReads) ||
                (fpdu.header.opcode() == RdmapOpcode::ReadRequest &&
                 tally_.reads >= std::max(inbound_limit, 1U)));
    }

    [[nodiscard]] bool conflicts(const Need& need) const {
        const Region& wanted = need.region;
        const auto cannot_grow = [&](const Region& region) {
            return context_index(region.key) == context_index(wanted.key) &&
                   (region.key != wanted.key || invalidated_.contains(region.key) ||
                    region.extent.joined(wanted.extent).bytes() - wanted.extent.bytes() >
                        kMostUnusedBytes + (wanted.extent.contains(region.extent) ? 0 : tally_.bytes));
        };
        const auto needs_other_contents = [&](const Need& earlier) {
            const bool are_the_same_read =
                earlier.region.extent == wanted.extent && earlier.region.access == wanted.access &&
                (need.response == nullptr ||
                 (earlier.response != nullptr && earlier.response->payload == need.response->payload));
            return earlier.region.key == wanted.key && earlier.region.extent.overlaps(wanted.extent) &&
                   allows(earlier.region.access | wanted.access, Access::RemoteRead) && !are_the_same_read;
        };
        return std::ranges::any_of(plan_.phases.back().regions, cannot_grow) ||
               std::ranges::any_of(tally_.needs, needs_other_contents);
    }

    void provide(const Need& need) {
        const Region& wanted = need.region;
        const auto widen = [&](Region& region) {
            region = {wanted.key, region.extent.joined(wanted.extent), region.access | wanted.access};
        };
        Phase& phase = plan_.phases.back();
        const auto region = std::ranges::find(phase.regions, wanted.key, &Region::key);
        widen(region != phase.regions.end() ? *region : phase.regions.emplace_back(wanted));
        widen(known_.try_emplace(wanted.key, wanted).first->second);
        invalidated_.erase(wanted.key);
        if (need.response != nullptr) {
            const std::span<const u8> bytes = need.response->payload;
            phase.read_sources.push_back({wanted.key, wanted.extent.start,
                                          bytes.first(std::min(bytes.size(), wanted.extent.bytes()))});
        }
        // The FPDUs of one message make one entry.
        Region* last = tally_.needs.empty() ? nullptr : &tally_.needs.back().region;
        if (last != nullptr && last->key == wanted.key && last->access == kWritable &&
            wanted.access == kWritable &&
            (last->extent.end == wanted.extent.start || last->extent == wanted.extent)) {
            widen(*last);
        } else {
            tally_.needs.push_back(need);
            tally_.bytes += last != nullptr && last->extent == wanted.extent ? 0 : wanted.extent.bytes();
        }
    }

    /// The region that gives the recorded code, unless earlier accesses rule that out.
    void provide_for_refusal(const Need& need, const Fpdu& fpdu) {
        const RdmapOpcode opcode = fpdu.header.opcode();
        const auto says = [&](Violation violation) {
            return has_code((is_tagged(opcode) ? Cause::TaggedKey : Cause::ReadKey) + violation);
        };
        const auto found = known_.find(need.region.key);
        const Region* known = found == known_.end() ? nullptr : &found->second;
        Region region = need.region;
        if (says(Violation::Key)) {
            if (known != nullptr) {
                findings_.warn(
                    frame_of(fpdu),
                    fmt::format("STag {:#x} worked before and is now called invalid; it was taken to be {}",
                                raw(region.key),
                                allows(known->access, region.access)
                                    ? "deregistered"
                                    : "deregistered, though siw also says so for a lack of rights"));
            }
            return;
        }
        if (says(Violation::Bounds) && known == nullptr) {
            const u64 start = region.extent.start;
            region.extent =
                region.extent.bytes() > 1 ? extent_at(start, 1) : Extent{start ^ 1U, (start ^ 1U) + 1};
        } else if (says(Violation::Bounds) && !known->extent.contains(region.extent)) {
            region.extent = extent_at(known->extent.start, std::min(known->extent.bytes(), kMostUnusedBytes));
        } else if (says(Violation::Access)) {
            region.access = known != nullptr ? known->access : Access::None;
        }
        region.in_foreign_pd = says(Violation::Pd) && known == nullptr;
        plan_.phases.back().regions.push_back(region);
    }

    /// Adds the receive that an FPDU needs, and where its payload belongs.
    void expect(const Fpdu& fpdu) {
        const DdpHeader& header = fpdu.header;
        Phase& phase = plan_.phases.back();
        Piece piece{.bytes = peer_.messages.payload_of(fpdu), .frame = frame_of(fpdu)};
        if (is_send(header.opcode()) && !is_rtr(fpdu)) {
            if (fpdu.payload_at == 0 && last_received_ != fpdu.message) {
                add_receive(fpdu);
            }
            piece.offset = receive_at_ + fpdu.payload_at;
        } else if (header.tagged()) {
            piece.key = header.key;
            piece.offset = raw(header.tagged_offset);
        } else {
            return;
        }
        if (!piece.bytes.empty()) {
            phase.placements.push_back(piece);
            ++placements_;
        }
    }

    void add_receive(const Fpdu& first) {
        const Message& send = peer_.messages.message_of(first);
        last_received_ = first.message;
        receive_at_ = plan_.receive_bytes;
        plan_.receive_bytes += send.payload.size();
        Receive receive{receive_at_, static_cast<u32>(send.payload.size()), {}, frame_of(first)};
        if (invalidates(send.opcode())) {
            receive.invalidates = send.header.key;
        }
        if (offender_ != nullptr && &peer_.messages.message_of(*offender_) == &send) {
            if (has_code(Cause::NoReceive)) {
                return;
            }
            if (has_code(Cause::SendTooLong)) {
                receive.bytes = std::max(offender_->payload_at + offender_->header.payload_bytes(), 1U) - 1;
            }
        }
        plan_.phases.back().receives.push_back(receive);
    }

    void count(const Fpdu& fpdu) {
        const RdmapOpcode opcode = fpdu.header.opcode();
        plan_.placements = placements_;
        tally_.bytes += fpdu.header.payload_bytes();
        if (!fpdu.header.last()) {
            return;
        }
        ++tally_.messages;
        if (opcode == RdmapOpcode::ReadRequest) {
            ++tally_.reads;
            ++reads_;
        } else if (opcode == RdmapOpcode::ReadResponse) {
            ++tally_.responses;
            ++plan_.responses;
        } else if (is_send(opcode) && !is_rtr(fpdu)) {
            ++plan_.receives;
        }
        if (invalidates(opcode)) {
            invalidated_[fpdu.header.key] = frame_of(fpdu);
            known_.erase(fpdu.header.key);
        }
    }

    Phase& start_phase(Offset start) {
        tally_ = {};
        return plan_.phases.emplace_back(Phase{start});
    }

    [[nodiscard]] bool has_code(Cause cause) const {
        return plan_.ending.value().expected == facts_of(cause).terminate_code;
    }
    [[nodiscard]] bool is_rtr(const Fpdu& request) const { return peer_has_rtr_ && request.message == 0; }
    [[nodiscard]] u64 frame_of(const Fpdu& fpdu) const { return peer_.stream.frame_at(fpdu.start); }

    /// Of the latest phase.
    struct Tally {
        std::vector<Need> needs;
        u64 bytes = 0;
        u32 messages = 0;
        u32 reads = 0;
        u32 responses = 0;
    };

    const Transcript& own_;
    const Transcript& peer_;
    bool peer_has_rtr_;
    Findings& findings_;
    Plan plan_;
    const Fpdu* offender_ = nullptr;
    Tally tally_;
    std::map<Key, Region> known_;     ///< All that has worked with each STag since it became valid
    std::map<Key, u64> invalidated_;  ///< And by which frame
    std::optional<u32> last_received_;
    u64 receive_at_ = 0;
    u64 placements_ = 0;
    u64 reads_ = 0;
    u64 unanswered_bytes_ = 0;
};

}  // namespace

Plan make_plan(const Recording& recording, u32 end, Findings& findings) {
    return Planner(recording, end, findings).make();
}

}  // namespace stormsim::capture
