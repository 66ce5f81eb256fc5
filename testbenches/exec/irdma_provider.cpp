// libirdma's part of the commands, as in <rdma/irdma-abi.h>, for a chip of generation 1.

#include <rdma/irdma-abi.h>

#include "models/hsi/i40iw/bar.h"
#include "testbenches/exec/nics.h"
#include "testbenches/host/i40iw/device.h"

namespace stormsim::exec {
namespace {

constexpr u64 kIrdmaPageBytes = 4096;
/// Of each send ring, libirdma never fills so many quanta.
constexpr u32 kUnusedSendQuanta = 258;
/// Handles of the registrations of queues start here, above every key.
constexpr u32 kFirstQueueHandle = 1U << 31U;
static_assert(raw(make_key(kMostKeys, 0)) <= kFirstQueueHandle);

class IrdmaProvider final : public Provider {
  public:
    using Provider::Provider;

    std::optional<u32> register_queue(Command& command, u64 start, u64 bytes) override {
        const auto layout = command.take<irdma_mem_reg_req>();
        if (layout.reg_type == IRDMA_MEMREG_TYPE_MEM) {
            return std::nullopt;
        }
        refuse_unless(layout.reg_type == IRDMA_MEMREG_TYPE_QP || layout.reg_type == IRDMA_MEMREG_TYPE_CQ);
        const u64 pages =
            layout.reg_type == IRDMA_MEMREG_TYPE_CQ ? layout.cq_pages : layout.sq_pages + layout.rq_pages;
        refuse_unless(start % kIrdmaPageBytes == 0 && bytes >= pages * kIrdmaPageBytes + i40iw::kShadowBytes);
        const u32 handle = areas_.empty() ? kFirstQueueHandle : areas_.rbegin()->first + 1;
        refuse_unless(handle != 0, ENOMEM);
        areas_[handle] = {start, layout};
        return handle;
    }

    /// A queue's memory stays in reach for as long as the queue, whatever becomes of its registration.
    bool deregister_queue(u32 handle) override { return areas_.erase(handle) > 0; }

    /// `entries` is the size of the ring already. The shadow area follows its last page.
    UserCq read_cq(Command& command, u32 entries, Ranges& kept) override {
        const u64 start = command.take<irdma_create_cq_req>().user_cq_buf;
        const u64 room = layout_at(start, IRDMA_MEMREG_TYPE_CQ).cq_pages * kIrdmaPageBytes;
        const u64 bytes = u64{entries} * i40iw::Cqe::kBytes;
        refuse_unless(bytes <= room && entries <= i40iw::kMostCqRingEntries);
        cq_entries_ = entries;
        return {.ring = keep(kept, start, bytes, {.writable = true}).bus_address(),
                .entries = entries,
                .shadow = keep(kept, start + room, i40iw::kShadowBytes).bus_address()};
    }

    /// The depths that it asks for are those of its whole rings. The pages hold the send ring, the receive
    /// ring and the shadow area.
    void read_qp(Command& command, QpAttributes& attributes, Ranges& kept) override {
        const auto request = command.take<irdma_create_qp_req>();
        refuse_unless(attributes.type == QpType::Rc, EOPNOTSUPP);
        const u64 start = request.user_wqe_bufs;
        const irdma_mem_reg_req layout = layout_at(start, IRDMA_MEMREG_TYPE_QP);
        const u64 send_bytes = layout.sq_pages * kIrdmaPageBytes;
        const u64 receive_room = layout.rq_pages * kIrdmaPageBytes;
        const u64 receive_bytes = u64{attributes.receive_depth} * i40iw::kReceiveWqeBytes;
        const u64 quanta = send_bytes / i40iw::kQuantumBytes;
        refuse_unless(receive_bytes <= receive_room && quanta > kUnusedSendQuanta &&
                      attributes.send_depth <= quanta);
        attributes.user = {
            .handle = request.user_compl_ctx,
            .send_ring =
                keep(kept, start, send_bytes, {.writable = true, .has_valid_bits = true}).bus_address(),
            .receive_ring =
                keep(kept, start + send_bytes, receive_bytes, {.has_valid_bits = true}).bus_address(),
            .send_bytes = static_cast<u32>(send_bytes),
            .receive_bytes = static_cast<u32>(receive_bytes),
            .shadow = keep(kept, start + send_bytes + receive_room, i40iw::kShadowBytes, {.writable = true})
                          .bus_address()};
        // `lsmm` keeps slot 0 for the driver.
        qp_answer_ = {
            .actual_sq_size = attributes.send_depth, .actual_rq_size = attributes.receive_depth, .lsmm = 1};
        attributes.send_depth =
            static_cast<u32>((quanta - kUnusedSendQuanta) * attributes.send_depth / quanta);
        --attributes.receive_depth;
    }

    void modify_qp_extended(Command& command, QpNumber qp) override {
        const auto request = command.take<irdma_modify_qp_req>();
        i40iw::device_of(nic_.verbs).flush_late_posts(qp, request.sq_flush != 0, request.rq_flush != 0);
    }

    void answer_context(Command& command) override {
        // The receive WQEs of older versions have other sizes.
        refuse_unless(command.take_or_zeros<irdma_alloc_ucontext_req>().userspace_ver == IRDMA_ABI_VER);
        command.give(irdma_alloc_ucontext_resp{.kernel_ver = IRDMA_ABI_VER,
                                               .max_hw_wq_frags = nic_.identity.sges,
                                               .max_hw_read_sges = nic_.identity.read_sges,
                                               .max_hw_inline = nic_.identity.inline_bytes,
                                               .max_hw_rq_quanta = i40iw::kMostQuanta,
                                               .max_hw_wq_quanta = i40iw::kMostQuanta,
                                               .min_hw_cq_size = 1,
                                               .max_hw_cq_size = nic_.verbs.largest_cq(),
                                               .max_hw_sq_chunk = i40iw::kWqeLineBytes / i40iw::kQuantumBytes,
                                               .hw_rev = 1});
    }

    void answer_pd(Command& command, PdNumber pd) override { command.give(irdma_alloc_pd_resp{raw(pd)}); }

    void answer_cq(Command& command, CqNumber cq) override {
        command.give(irdma_create_cq_resp{raw(cq), cq_entries_});
    }

    void answer_qp(Command& command, QpNumber qp) override {
        qp_answer_.qp_id = index_of(qp);
        command.give(qp_answer_);
    }

    [[nodiscard]] std::optional<u32> bar_offset(u64 offset) const override {
        if (offset != i40iw::bar::kUserSendDoorbell && offset != i40iw::bar::kUserCqArm) {
            return std::nullopt;
        }
        return i40iw::bar::registers_of(nic_.host.function()).user_page + offset;
    }

  private:
    struct Area {
        u64 start = 0;
        irdma_mem_reg_req layout{};
    };

    /// The latest, since a queue is created right after its registration.
    [[nodiscard]] irdma_mem_reg_req layout_at(u64 start, irdma_memreg_type type) const {
        const auto found = std::find_if(areas_.rbegin(), areas_.rend(), [&](const auto& entry) {
            return entry.second.start == start && entry.second.layout.reg_type == type;
        });
        refuse_unless(found != areas_.rend());
        return found->second.layout;
    }

    std::map<u32, Area> areas_;  ///< By handle
    // Of the object that is being created.
    u32 cq_entries_ = 0;
    irdma_create_qp_resp qp_answer_{};
};

}  // namespace

Identity irdma_identity() {
    return {.vendor = 0x8086,
            .part = 0x37d0,
            .sges = i40iw::kMostWqeFragments,
            .read_sges = 1,
            .inline_bytes = i40iw::kMostWqeInlineBytes,
            .queue_depth = i40iw::kMostQuanta / i40iw::kQuantaPerReceive - 1,
            .pds = 0x7fff,
            .own_ids = i40iw::kOwnIds,
            .grants_as_asked = true,
            .numbers_by_index = true};
}

std::unique_ptr<Provider> make_irdma_provider(Nic& nic, const Client& client) {
    return std::make_unique<IrdmaProvider>(nic, client);
}

}  // namespace stormsim::exec
