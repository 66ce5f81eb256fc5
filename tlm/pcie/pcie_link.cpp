#include "tlm/pcie/pcie_link.h"

#include <numeric>

#include "tlm/pcie/dma_purpose.h"

namespace stormsim {
namespace {

constexpr u32 kBoundaryBytes = 4096;

/// A piece takes its tags or credits together and returns them together. Keeping it to an eighth of them
/// keeps that close to a window which slides TLP by TLP.
u32 piece_bytes(u32 window_tlps, Bytes tlp_payload) {
    return std::max(window_tlps / 8, 1U) * static_cast<u32>(tlp_payload.count());
}

u32 next_piece(const DmaRequest& request, u32 most_bytes) {
    const auto in_page = static_cast<u32>(raw(request.address + request.launched) % kBoundaryBytes);
    return std::min(
        {static_cast<u32>(request.data.size()) - request.launched, kBoundaryBytes - in_page, most_bytes});
}

void state_purpose(const DmaRequest& request, tlm::tlm_generic_payload& payload) {
    auto* purpose = payload.get_extension<DmaPurpose>();
    if (purpose == nullptr) {
        payload.set_extension(purpose = new DmaPurpose);  // The payload owns it
    }
    purpose->traffic = request.traffic;
    purpose->object = request.object;
}

}  // namespace

PcieLink::PcieLink(const sc_core::sc_module_name& name, const PcieConfig& config, u32 clients,
                   const Probes& probes)
    : sc_module(name),
      probes_(probes),
      tlp_(config.gen, config.lanes, config.mps, config.mrrs),
      flight_(config.read_latency / 2),
      write_piece_bytes_(piece_bytes(config.write_credits, config.mps)),
      read_piece_bytes_(piece_bytes(config.tags, config.mrrs)),
      free_tags_(config.tags),
      free_credits_(config.write_credits),
      to_memory_(
          "to_memory", memory,
          [this](void* piece, bool ok) { host_answered(*static_cast<Piece*>(piece), ok); },
          [](void* piece, tlm::tlm_generic_payload& payload) {
              state_purpose(*static_cast<Piece*>(piece)->request, payload);
          }),
      to_interrupt_("to_interrupt", interrupt,
                    [this](void* piece, bool ok) { host_answered(*static_cast<Piece*>(piece), ok); }),
      bar_("bar", config.write_credits,
           {.request = [this](const tlm::tlm_generic_payload& access) { return carry_to_bar(access); },
            .complete =
                [this](u32 bytes) {
                    completions_.push_back({accepted_++, bytes});
                    launch_waiting();
                }}) {
    for (u32 number = 0; number < clients; ++number) {
        clients_.push_back(std::make_unique<Target<DmaRequest>>(sc_core::sc_gen_unique_name("client"),
                                                                [this, number](DmaRequest& request) {
                                                                    request.client = number;
                                                                    accept(request);
                                                                    return false;
                                                                }));
    }
}

void PcieLink::take_no_time() {
    timed_ = false;
    to_memory_.use_blocking_transport();
    to_interrupt_.use_blocking_transport();
}

Duration PcieLink::carry_to_bar(const tlm::tlm_generic_payload& access) {
    const u32 bytes = access.get_data_length();
    ++counts_.tlps;
    return cross(Direction::Inbound, access.is_read() ? tlp_.request_time(bytes) : tlp_.write_time(bytes),
                 nullptr, bytes);
}

bool PcieLink::launch_completion() {
    if (completions_.empty() || (!writes_.empty() && writes_.front().order < completions_.front().order)) {
        return false;
    }
    const u32 bytes = completions_.front().bytes;
    completions_.pop_front();
    ++counts_.tlps;
    completion_arrivals_.add(cross(Direction::Outbound, tlp_.completion_time(bytes), nullptr, bytes), bytes);
    return true;
}

void PcieLink::accept(DmaRequest& request) {
    request.order = accepted_++;
    bytes_by_traffic_[raw(request.traffic)] += request.data.size();
    if (request.kind != DmaKind::Read) {
        writes_.push(request);
    } else {
        (request.traffic == Traffic::Payload ? payload_reads_ : control_reads_).push(request);
    }
    launch_waiting();
}

void PcieLink::launch_waiting() {
    // Payload must not take the tags that a control read is short of.
    while (launch_completion() || launch_read(control_reads_) ||
           ((control_reads_.empty() || !writes_.empty()) && launch_read(payload_reads_)) || launch_write()) {
    }
    starved_.set_if(!writes_.empty() || !control_reads_.empty() || !payload_reads_.empty(), now());
}

bool PcieLink::launch_write() {
    if (writes_.empty()) {
        return false;
    }
    const u32 bytes = next_piece(writes_.front(), write_piece_bytes_);
    const u32 tlps = tlp_.write_tlps(bytes);
    if (tlps > free_credits_) {
        return false;
    }
    free_credits_ -= tlps;
    counts_.tlps += tlps;
    counts_.bytes_written += Bytes(bytes);
    launch(writes_, bytes, tlp_.write_time(bytes));
    return true;
}

bool PcieLink::launch_read(Fifo<DmaRequest>& reads) {
    if (reads.empty() || (!writes_.empty() && writes_.front().order < reads.front().order)) {
        return false;
    }
    const u32 bytes = next_piece(reads.front(), read_piece_bytes_);
    const u32 tags = tlp_.read_requests(bytes);
    if (tags > free_tags_) {
        return false;
    }
    free_tags_ -= tags;
    counts_.tlps += tags + tlp_.completions(bytes);
    counts_.bytes_read += Bytes(bytes);
    launch(reads, bytes, tlp_.request_time(bytes));
    return true;
}

void PcieLink::launch(Fifo<DmaRequest>& queue, u32 bytes, Duration wire_time) {
    DmaRequest& request = queue.front();
    Piece& piece = pieces_.take();
    piece = {&request, request.launched, bytes, false};
    request.launched += bytes;
    if (request.launched == request.data.size()) {
        queue.pop();
    }
    arrivals_.add(cross(Direction::Outbound, wire_time, &request, bytes), &piece);
}

/// Queues for one of the wires, and returns the time of arrival at its other end.
[[gnu::always_inline]] inline Duration PcieLink::cross(Direction direction, Duration wire_time,
                                                       const DmaRequest* request, u32 bytes) {
    if (!timed_) {
        return now();
    }
    const Duration end =
        (direction == Direction::Outbound ? upstream_ : downstream_).occupy(now(), wire_time);
    if (probes_.activity != nullptr) {
        probes_.activity->pcie_carried({end - wire_time, end}, direction, request, bytes);
    }
    return end + flight_;
}

void PcieLink::arrive(Piece& piece) {
    const DmaRequest& request = *piece.request;
    if (piece.returning) {
        free_tags_ += tlp_.read_requests(piece.bytes);
        finish(piece);
        return;
    }
    const u64 address = raw(request.address + piece.offset);
    const std::span<u8> data = request.data.subspan(piece.offset, piece.bytes);
    if (request.kind == DmaKind::Interrupt) {
        ++counts_.interrupts;
        // A slow memory may still be working on the writes before it.
        to_memory_.after_started([this, data, &piece] {
            const u64 vector = u64{kInterruptStride} * raw(piece.request->object.function);
            to_interrupt_.start(tlm::TLM_WRITE_COMMAND, vector, data, &piece);
        });
    } else {
        to_memory_.start(request.kind == DmaKind::Read ? tlm::TLM_READ_COMMAND : tlm::TLM_WRITE_COMMAND,
                         address, data, &piece);
    }
}

void PcieLink::host_answered(Piece& piece, bool ok) {
    if (!ok) {
        ++counts_.errors;
        piece.request->ok = false;
    }
    if (piece.request->kind == DmaKind::Read) {
        piece.returning = true;
        arrivals_.add(
            cross(Direction::Inbound, tlp_.completion_time(piece.bytes), piece.request, piece.bytes), &piece);
    } else {
        free_credits_ += tlp_.write_tlps(piece.bytes);
        finish(piece);
    }
}

void PcieLink::finish(Piece& piece) {
    DmaRequest& request = *piece.request;
    request.finished += piece.bytes;
    pieces_.give_back(piece);
    launch_waiting();
    if (request.finished == request.data.size()) {
        clients_[request.client]->respond(request);
    }
}

PcieStatistics PcieLink::statistics() const {
    PcieStatistics result = counts_;
    result.upstream_utilization = upstream_.share(now());
    result.downstream_utilization = downstream_.share(now());
    result.starved = starved_.share(now());
    const u64 moved = std::accumulate(bytes_by_traffic_.begin(), bytes_by_traffic_.end(), u64{0});
    result.context_share = share_of(bytes_by_traffic_[raw(Traffic::Context)], moved);
    result.hmc_share = share_of(bytes_by_traffic_[raw(Traffic::Hmc)], moved);
    return result;
}

std::string PcieLink::waiting() const {
    return pieces_.in_use() == 0 ? "" : std::to_string(pieces_.in_use()) + " transfers wait for the host";
}

}  // namespace stormsim
