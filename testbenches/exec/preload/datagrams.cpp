// libqedr has no UD, and this stands in for that part of it. libqedr takes a UD QP for an RC one: it posts
// the receives, reads the CQEs and keeps the books of the sends. The chip reads the sends from a ring of
// ours.

#include <rdma/ib_user_verbs.h>
#include <rdma/qedr-abi.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <mutex>

#include "models/hsi/qed/bar.h"
#include "models/hsi/qed/rings.h"
#include "testbenches/exec/preload/datagram_ring.h"
#include "testbenches/exec/preload/preload.h"

/// RTLD_NEXT would miss a libibverbs that a plug-in has brought along.
#define STORMSIM_VERB(name)                                                                    \
    [] {                                                                                       \
        static const auto verb = reinterpret_cast<decltype(&::name)>(                          \
            dlvsym(dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD), #name, "IBVERBS_1.1")); \
        return verb;                                                                           \
    }()

namespace stormsim::preload {
namespace {

struct DatagramQp {
    DatagramRing ring;
    u64 handle = 0;  ///< By which CQEs name it
};

struct Books {
    std::mutex mutex;
    std::map<std::pair<const ibv_context*, u32>, DatagramQp> qps;
    std::map<u64, qedr_create_cq_ureq> cq_rings;  ///< By the address of the ibv_cq
    ibv_context_ops libqedr{};

    DatagramQp* find(const ibv_context* context, u32 number) {
        const auto found = qps.find({context, number});
        return found == qps.end() ? nullptr : &found->second;
    }
};

/// It is never destroyed, since other threads may poll while the program exits.
Books& books() {
    static Books* made = nullptr;
    static std::once_flag once;
    std::call_once(once, [] { made = new Books; });
    return *made;
}

thread_local DatagramQp* being_created = nullptr;

/// Only qed has RoCE.
bool lacks_datagrams(const ibv_context* context) { return context->device->node_type == IBV_NODE_CA; }

template <class Part>
Part part_at(std::span<const u8> command, std::size_t offset) {
    Part part{};
    if (offset + sizeof part <= command.size()) {
        std::memcpy(&part, &command[offset], sizeof part);
    }
    return part;
}

int post_send(ibv_qp* qp, ibv_send_wr* request, ibv_send_wr** refused) {
    Books& all = books();
    if (qp->qp_type != IBV_QPT_UD) {
        return all.libqedr.post_send(qp, request, refused);
    }
    const std::scoped_lock lock(all.mutex);
    DatagramRing& ring = all.find(qp->context, qp->qp_num)->ring;
    std::optional<Doorbell> last;
    int error = 0;
    for (; request != nullptr; request = request->next) {
        ibv_send_wr alone = *request;
        alone.next = nullptr;
        std::optional<Doorbell> doorbell;
        hold_doorbells(&doorbell);
        error = DatagramRing::can_express(alone) ? all.libqedr.post_send(qp, &alone, refused) : EINVAL;
        hold_doorbells(nullptr);
        if (error != 0) {
            break;
        }
        ring.push(alone);
        last = doorbell;
    }
    if (last) {
        // A direct packet would be an RC one, but starts with the word that a plain doorbell has.
        last->store.place = qed::bar::kSendDoorbell;
        last->store.bytes = sizeof(u32);
        last->ring();
    }
    *refused = request;
    return error;
}

/// Takes each datagram's source from its CQE. Those of `completions` are the last before `consumed`.
void add_sources(const ibv_cq* cq, std::span<ibv_wc> completions, u32 consumed) {
    using qed::Cqe;
    Books& all = books();
    const std::scoped_lock lock(all.mutex);
    const qedr_create_cq_ureq& ring = all.cq_rings[reinterpret_cast<u64>(cq)];
    for (auto each = completions.rbegin(); each != completions.rend(); ++each) {
        const DatagramQp* const qp = all.find(cq->context, each->qp_num);
        if (qp == nullptr || each->status != IBV_WC_SUCCESS || each->opcode != IBV_WC_RECV) {
            continue;
        }
        const u8* cqe = nullptr;
        do {
            if (consumed == 0) {
                give_up("a datagram's completion has no CQE");
            }
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            cqe = reinterpret_cast<const u8*>(ring.addr + u64{--consumed} * Cqe::kBytes % ring.len);
        } while (Cqe::qp_handle.get(cqe) != qp->handle || Cqe::status.get(cqe) != 0 ||
                 Cqe::type.get(cqe) == raw(qed::CqeType::Requester));
        each->src_qp = Cqe::source_qp.get(cqe);
        each->wc_flags |= IBV_WC_GRH;
        // The port has one P_Key, and Ethernet has no LIDs or service levels.
        each->pkey_index = each->slid = 0;
        each->sl = each->dlid_path_bits = 0;
    }
}

int poll_cq(ibv_cq* cq, int room, ibv_wc* completions) {
    // The doorbell says how far libqedr has read, and would let the chip write over those CQEs.
    std::optional<Doorbell> doorbell;
    hold_doorbells(&doorbell);
    const int count = books().libqedr.poll_cq(cq, room, completions);
    hold_doorbells(nullptr);
    if (doorbell) {
        add_sources(cq, {completions, static_cast<std::size_t>(count)},
                    qed::CqDoorbell::consumer.get(reinterpret_cast<const u8*>(&doorbell->store.value)));
        doorbell->ring();
    }
    return count;
}

}  // namespace

std::span<const u8> adapt_to_datagrams(std::span<const u8> command) {
    constexpr std::size_t kCommon = sizeof(ib_uverbs_cmd_hdr);
    const u32 kind = part_at<ib_uverbs_cmd_hdr>(command, 0).command;
    if (kind == IB_USER_VERBS_CMD_CREATE_CQ) {
        const std::scoped_lock lock(books().mutex);
        books().cq_rings[part_at<ib_uverbs_create_cq>(command, kCommon).user_handle] =
            part_at<qedr_create_cq_ureq>(command, kCommon + sizeof(ib_uverbs_create_cq));
    }
    constexpr std::size_t kOwn = kCommon + sizeof(ib_uverbs_create_qp);
    if (kind != IB_USER_VERBS_CMD_CREATE_QP || being_created == nullptr ||
        command.size() < kOwn + sizeof(qedr_create_qp_ureq)) {
        return command;
    }
    auto own = part_at<qedr_create_qp_ureq>(command, kOwn);
    being_created->handle = (u64{own.qp_handle_hi} << 32U) | own.qp_handle_lo;
    own.sq_addr = reinterpret_cast<u64>(being_created->ring.start());
    own.sq_len = being_created->ring.bytes();
    thread_local u8 adapted[kOwn + sizeof own];
    std::memcpy(adapted, command.data(), kOwn);
    adapted[kCommon + offsetof(ib_uverbs_create_qp, qp_type)] = IBV_QPT_UD;
    std::memcpy(&adapted[kOwn], &own, sizeof own);
    return adapted;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
STORMSIM_INTERPOSE ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* attributes) {
    if (attributes->qp_type != IBV_QPT_UD || !lacks_datagrams(pd->context)) {
        return STORMSIM_VERB(ibv_create_qp)(pd, attributes);
    }
    DatagramQp made{{attributes->cap.max_send_wr, attributes->sq_sig_all != 0}};
    if (made.ring.start() == nullptr) {
        return nullptr;
    }
    ibv_qp_init_attr disguised = *attributes;
    disguised.qp_type = IBV_QPT_RC;
    being_created = &made;
    ibv_qp* const qp = STORMSIM_VERB(ibv_create_qp)(pd, &disguised);
    being_created = nullptr;
    if (qp == nullptr) {
        return nullptr;
    }
    qp->qp_type = IBV_QPT_UD;
    attributes->cap = disguised.cap;
    Books& all = books();
    const std::scoped_lock lock(all.mutex);
    all.qps.insert_or_assign({qp->context, qp->qp_num}, std::move(made));
    if (ibv_context_ops& operations = qp->context->ops; operations.post_send != post_send) {
        all.libqedr = operations;
        operations.post_send = post_send;
        operations.poll_cq = poll_cq;
    }
    return qp;
}

STORMSIM_INTERPOSE int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attributes, int mask) {
    const int error = STORMSIM_VERB(ibv_modify_qp)(qp, attributes, mask);
    // libqedr counts from zero again only if it has agreed to the reset too.
    if (error == 0 && (mask & IBV_QP_STATE) != 0 && attributes->qp_state == IBV_QPS_RESET) {
        const std::scoped_lock lock(books().mutex);
        if (DatagramQp* const own = books().find(qp->context, qp->qp_num)) {
            own->ring.rewind();
        }
    }
    return error;
}

STORMSIM_INTERPOSE int ibv_destroy_qp(ibv_qp* qp) {
    Books& all = books();
    // Taken out first, since another thread's new QP may get the same number at once.
    std::unique_lock lock(all.mutex);
    auto own = all.qps.extract({qp->context, qp->qp_num});
    lock.unlock();
    const int error = STORMSIM_VERB(ibv_destroy_qp)(qp);
    if (error != 0) {
        lock.lock();
        all.qps.insert(std::move(own));
    }
    return error;
}

STORMSIM_INTERPOSE ibv_ah* ibv_create_ah(ibv_pd* pd, ibv_ah_attr* attributes) {
    if (!lacks_datagrams(pd->context)) {
        return STORMSIM_VERB(ibv_create_ah)(pd, attributes);
    }
    const ibv_global_route& route = attributes->grh;
    u8 answer[sizeof(ib_uverbs_create_ah_resp) + sizeof(exec::NextHop)] = {};
    ib_uverbs_create_ah request{.response = reinterpret_cast<u64>(answer), .pd_handle = pd->handle};
    request.attr.grh.flow_label = route.flow_label;
    request.attr.grh.sgid_index = route.sgid_index;
    request.attr.is_global = attributes->is_global;
    request.attr.port_num = attributes->port_num;
    std::memcpy(request.attr.grh.dgid, route.dgid.raw, sizeof route.dgid);
    u8 command[sizeof(ib_uverbs_cmd_hdr) + sizeof request];
    const ib_uverbs_cmd_hdr header{IB_USER_VERBS_CMD_CREATE_AH, sizeof command / 4, sizeof answer / 4};
    std::memcpy(command, &header, sizeof header);
    std::memcpy(&command[sizeof header], &request, sizeof request);
    if (write(pd->context->cmd_fd, command, sizeof command) < 0) {
        return nullptr;
    }
    return new AddressHandle{{.context = pd->context, .pd = pd},
                             route,
                             part_at<exec::NextHop>(answer, sizeof(ib_uverbs_create_ah_resp))};
}

STORMSIM_INTERPOSE int ibv_destroy_ah(ibv_ah* address) {
    if (!lacks_datagrams(address->context)) {
        return STORMSIM_VERB(ibv_destroy_ah)(address);
    }
    delete static_cast<AddressHandle*>(address);
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace stormsim::preload
