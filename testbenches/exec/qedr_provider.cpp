// libqedr's part of the commands, as in <rdma/qedr-abi.h>.

#include <rdma/qedr-abi.h>

#include "models/hsi/qed/bar.h"
#include "models/hsi/shared_ring.h"
#include "testbenches/exec/nics.h"
#include "testbenches/host/host_ring.h"

namespace stormsim::exec {
namespace {

constexpr u32 kDoorbellPageBytes = 4096;
constexpr u32 kQedrCqeBytes = 32;
/// The provider sizes its send queue by this: the slots of the largest WQE, with 256 bytes inline.
constexpr u32 kSlotsOfLargestWqe = 18;

class QedrProvider final : public Provider {
  public:
    using Provider::Provider;

    UserCq read_cq(Command& command, u32 entries, Ranges& kept) override {
        const auto request = command.take<qedr_create_cq_ureq>();
        refuse_unless(request.len / kQedrCqeBytes > entries && request.len / kQedrCqeBytes <= kLargestCq);
        // The toggle is the last byte but one.
        return {
            .ring =
                keep(kept, request.addr, request.len, {.writable = true, .flag_from_end = 2}).bus_address(),
            .entries = static_cast<u32>(request.len / kQedrCqeBytes)};
    }

    void read_qp(Command& command, QpAttributes& attributes, Ranges& kept) override {
        const auto request = command.take<qedr_create_qp_ureq>();
        // libqedr gives rings only to RC. Those of a UD QP come from preload/datagrams.cpp.
        refuse_unless(request.sq_len > 0, EOPNOTSUPP);
        refuse_unless(request.sq_len <= ~u32{0} && request.rq_len <= ~u32{0});
        UserQueues& queues = attributes.user.emplace();
        queues.handle = (u64{request.qp_handle_hi} << 32U) | request.qp_handle_lo;
        queues.send_ring = keep(kept, request.sq_addr, request.sq_len).bus_address();
        queues.send_bytes = static_cast<u32>(request.sq_len);
        if (attributes.srq == SrqNumber::None) {
            queues.receive_ring = keep(kept, request.rq_addr, request.rq_len).bus_address();
            queues.receive_bytes = static_cast<u32>(request.rq_len);
        }
    }

    UserSrq read_srq(Command& command, Ranges& kept) override {
        const auto request = command.take<qedr_create_srq_ureq>();
        refuse_unless(request.srq_len <= ~u32{0});
        return {.ring = keep(kept, request.srq_addr, request.srq_len).bus_address(),
                .producers =
                    keep(kept, request.prod_pair_addr, shared_ring::SharedProducers::kBytes).bus_address(),
                .ring_bytes = static_cast<u32>(request.srq_len)};
    }

    void answer_context(Command& command) override {
        command.give(qedr_alloc_ucontext_resp{.db_size = kDoorbellPageBytes,
                                              .max_send_wr = nic_.identity.queue_depth,
                                              .max_recv_wr = nic_.identity.queue_depth,
                                              .max_srq_wr = nic_.identity.queue_depth,
                                              .sges_per_send_wr = kSlotsOfLargestWqe,
                                              .sges_per_recv_wr = kMostSges,
                                              .sges_per_srq_wr = kMostSges,
                                              .max_cqes = kLargestCq / 2,
                                              .dpm_flags = direct_packet_flags()});
    }

    void answer_pd(Command& command, PdNumber pd) override { command.give(qedr_alloc_pd_uresp{raw(pd)}); }

    void answer_cq(Command& command, CqNumber cq) override {
        command.give(qedr_create_cq_uresp{.db_offset = qed::bar::kCqDoorbell, .icid = static_cast<u16>(cq)});
    }

    void answer_qp(Command& command, QpNumber qp) override {
        const u32 index = index_of(qp);
        command.give(qedr_create_qp_uresp{
            .qp_id = raw(qp),
            .atomic_supported = is_roce() ? 1U : 0U,
            .sq_db_offset = qed::bar::kSendDoorbell,
            .sq_icid = static_cast<u16>(is_roce() ? qed::send_cid(index) : index),
            .rq_db_offset = is_roce() ? qed::bar::kReceiveDoorbell : qed::bar::kIwarpReceiveDoorbell,
            .rq_icid = static_cast<u16>(is_roce() ? qed::receive_cid(index) : index),
            .rq_db2_offset = is_roce() ? 0 : qed::bar::kIwarpFlagDoorbell});
    }

    void answer_srq(Command& command, SrqNumber srq) override {
        command.give(qedr_create_srq_uresp{static_cast<u16>(srq)});
    }

    /// The provider maps one page, and the chip has iWARP's queues in a second.
    [[nodiscard]] std::optional<u32> bar_offset(u64 offset) const override {
        if (offset >= kDoorbellPageBytes) {
            return std::nullopt;
        }
        return offset + (is_roce() || offset == qed::bar::kCqDoorbell ? 0 : qed::bar::kIwarpPage);
    }

    [[nodiscard]] u64 end_of_burst(u64 offset, std::span<const u8> bytes) const override {
        const bool is_header = offset == 0 && bytes.size() == qed::DirectHeader::kBytes;
        return is_header ? qed::DirectHeader::words.get(bytes.data()) * sizeof(u64) : 0;
    }

  private:
    [[nodiscard]] bool is_roce() const { return nic_.settings.protocol == Protocol::Roce; }

    [[nodiscard]] u8 direct_packet_flags() const {
        const auto allows = [&](DirectPackets kind) {
            return (raw(nic_.settings.direct_packets) & raw(kind)) != 0;
        };
        const int legacy = is_roce() ? QEDR_DPM_TYPE_ROCE_LEGACY : QEDR_DPM_TYPE_IWARP_LEGACY;
        return static_cast<u8>(
            (allows(DirectPackets::Legacy) ? legacy : 0) |
            (allows(DirectPackets::Enhanced) && is_roce() ? QEDR_DPM_TYPE_ROCE_ENHANCED : 0));
    }
};

}  // namespace

Identity qedr_identity(Protocol protocol) {
    return {.vendor = 0x1077,
            .part = 0x8070,
            .abi_version = QEDR_ABI_VERSION,
            .sges = kMostSges,
            .read_sges = protocol == Protocol::Roce ? kMostSges : 1,
            .inline_bytes = kMostInlineBytes,
            .queue_depth = kDeepestQueue,
            .has_srq = true};
}

std::unique_ptr<Provider> make_qedr_provider(Nic& nic, const Client& client) {
    return std::make_unique<QedrProvider>(nic, client);
}

}  // namespace stormsim::exec
