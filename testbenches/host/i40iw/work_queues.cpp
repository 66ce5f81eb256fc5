#include "testbenches/host/i40iw/work_queues.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "models/hsi/i40iw/bar.h"
#include "testbenches/host/driver_core.h"
#include "testbenches/host/host_ring.h"
#include "testbenches/host/i40iw/completions.h"
#include "testbenches/host/i40iw/wqes.h"

namespace stormsim::i40iw {
namespace {

constexpr u64 kPageListBytes = u64{1} << 32U;
constexpr u64 kPageListFrameBytes = u64{1} << kPageListFrameLog2;

template <class Request, class Writer>
PostResult post_each(std::span<const Request> requests, const Writer& write) {
    PostResult result;
    while (result.posted < requests.size() && result.ok()) {
        result.refusal = write(requests[result.posted]);
        result.posted += result.ok() ? 1 : 0;
    }
    return result;
}

}  // namespace

I40iwWorkQueues::I40iwWorkQueues(const QueueHost& shared, u32 index, const QpAttributes& attributes,
                                 const QpSettings& settings, HostAddress shadow)
    : shared_(shared),
      index_(index),
      shadow_(shadow),
      most_send_body_(most_send_body(attributes)),
      signal_all_(attributes.signal_all),
      page_list_space_("memory for page lists", 0, kPageListBytes),
      send_{.base = settings.send_ring,
            .quanta = settings.send_ring_bytes / kQuantumBytes,
            .depth = attributes.send_depth,
            .head = 1},
      receive_{.base = settings.receive_ring,
               .quanta = settings.receive_ring_bytes / kQuantumBytes,
               .depth = attributes.receive_depth} {
    DriverMemory& memory = shared.host.memory;
    memory.store_zeros(settings.send_ring, settings.send_ring_bytes);
    memory.store_zeros(settings.receive_ring, settings.receive_ring_bytes);
    memory.store_zeros(shadow, kShadowBytes);
}

I40iwWorkQueues::~I40iwWorkQueues() {
    if (page_lists_ != HostAddress{}) {
        shared_.host.memory.unmap(page_lists_);
    }
}

void I40iwWorkQueues::post_first(const FirstRequest& request) {
    store_first_request(shared_.host.memory, send_.base, request);
}

// The library rings even if it has refused everything, and once more for each local invalidation.
PostResult I40iwWorkQueues::post_send(std::span<const SendRequest> requests) {
    u64 announced = send_.head;
    const PostResult result = post_each(requests, [&](const SendRequest& request) {
        const Refusal refusal = write(request);
        if (refusal == Refusal::None && request.opcode == SendOpcode::LocalInvalidate) {
            ring_doorbell(std::exchange(announced, send_.head));
        }
        return refusal;
    });
    ring_doorbell(announced);
    flush_if_late(send_);
    return result;
}

PostResult I40iwWorkQueues::post_recv(std::span<const ReceiveRequest> requests) {
    const PostResult result =
        post_each(requests, [this](const ReceiveRequest& request) { return write(request); });
    flush_if_late(receive_);
    return result;
}

void I40iwWorkQueues::ring_doorbell(u64 old_head) const {
    if (shared_.skips_doorbells) {
        const u32 tail = QpShadow::send_tail.get(shared_.host.memory.view(shadow_).data());
        if ((tail - old_head) % send_.quanta >= send_.head - old_head) {
            return;
        }
    }
    alignas(4) u8 doorbell[bar::kRegisterBytes] = {};
    bar::QpDoorbell::qp.set(doorbell, index_);
    shared_.host.platform.write_bar(shared_.user_page + bar::kUserSendDoorbell, doorbell);
}

void I40iwWorkQueues::flush_if_late(Ring& ring) {
    if (ring.flush_consumed && !ring.posted.empty() && shared_.flush_again) {
        ring.flush_consumed = false;
        shared_.flush_again(index_, &ring == &send_);
    }
}

Refusal I40iwWorkQueues::write(const SendRequest& request) {
    const bool moves_data = request.opcode <= SendOpcode::Send;
    const std::span<const Sge> sges = moves_data ? request.sges : std::span<const Sge>{};
    const u64 bytes = std::transform_reduce(sges.begin(), sges.end(), u64{0}, std::plus{},
                                            [](const Sge& sge) { return u64{sge.bytes}; });
    const bool is_inline = moves_data && request.inline_data && request.opcode != SendOpcode::Read;
    const u64 body_bytes = is_inline ? bytes : sges.size() * WqeFragment::kBytes;
    const std::optional<WorkOpcode> opcode = work_opcode_of(request);
    if (!opcode || sges.size() > kMostWqeFragments || bytes >= kMostMessageBytes ||
        body_bytes > kMostWqeInlineBytes ||
        wqe_bytes_for(static_cast<u32>(body_bytes)) > wqe_bytes_for(most_send_body_)) {
        return Refusal::Invalid;
    }
    if (send_.posted.size() == send_.depth) {
        return Refusal::QueueFull;
    }

    alignas(8) u8 wqe[kWqeLineBytes] = {};
    Posted posted{
        .id = request.id, .bytes = static_cast<u32>(bytes), .kind = completion_kind(request.opcode)};
    if (moves_data) {
        write_transfer(request, is_inline ? &shared_.host.application : nullptr, wqe);
    } else if (opcode == WorkOpcode::Bind) {
        write_bind(request, wqe);
    } else if (opcode == WorkOpcode::FastRegister) {
        write_registration(request, wqe, posted);
    } else {
        StagWqe::key.set(wqe, raw(request.key));
    }
    Wqe::opcode.set(wqe, raw(*opcode));
    Wqe::read_fence.set(wqe, request.fence);
    Wqe::local_fence.set(wqe, request.local_fence);
    Wqe::signalled.set(wqe, request.signalled || signal_all_);
    posted.index = push_send(wqe, static_cast<u32>(body_bytes));
    send_.posted.push_back(std::move(posted));
    return Refusal::None;
}

// The chip copies the list when it reaches the request, so earlier ones may still use the key's old pages.
void I40iwWorkQueues::write_registration(const SendRequest& request, u8* wqe, Posted& posted) {
    const KeyChange& change = *request.change;
    DriverMemory& memory = shared_.host.memory;
    page_lists_ = page_lists_ == HostAddress{} ? memory.map(kPageListBytes) : page_lists_;
    const HostAddress list =
        page_lists_ +
        posted.page_list
            .emplace(page_list_space_, round_up(change.pages.size_bytes() + 1, kPageListFrameBytes))
            .first();
    memory.store(list, {reinterpret_cast<const u8*>(change.pages.data()), change.pages.size_bytes()});
    // The chip refuses a key that has no list before it looks at this.
    const u32 first_entry = shared_.host.directory.first_page_of(request.key).value_or(0);
    write_fast_registration(request, list, first_entry, wqe);
}

u32 I40iwWorkQueues::push_send(u8* wqe, u32 body_bytes) {
    DriverMemory& memory = shared_.host.memory;
    const u32 quanta = wqe_bytes_for(body_bytes) / kQuantumBytes;
    if (send_.head % quanta != 0) {
        alignas(8) u8 nop[kQuantumBytes] = {};
        Wqe::opcode.set(nop, raw(WorkOpcode::Nop));
        Wqe::valid.set(nop, send_.polarity());
        store_wqe(memory, send_.at(send_.head++), nop, 0);
    }
    const u32 index = send_.index();
    const bool polarity = send_.polarity();
    if (quanta == 1 && index % 2 == 0) {
        // The rest of the line may hold a fragment of an earlier pass, which could look like a header.
        alignas(8) u8 next[kQuantumBytes] = {};
        Wqe::valid.set(next, !polarity);
        memory.store(send_.at(index + 1) + kHeaderOffset, {next + kHeaderOffset, sizeof(u64)});
    }
    if (index % kClearedQuanta == 0 && !shared_.skips_doorbells) {
        const bool wraps = index + kClearedQuanta == send_.quanta;
        memory.store(send_.at(index + kClearedQuanta),
                     std::vector<u8>(u64{kClearedQuanta} * kQuantumBytes, polarity == wraps ? 0xff : 0));
    }
    Wqe::valid.set(wqe, polarity);
    store_wqe(memory, send_.at(index), wqe, body_bytes);
    send_.head += quanta;
    return index;
}

Refusal I40iwWorkQueues::write(const ReceiveRequest& request) {
    if (request.sges.size() > kMostWqeFragments) {
        return Refusal::Invalid;
    }
    if (receive_.posted.size() == receive_.depth) {
        return Refusal::QueueFull;
    }
    store_receive(shared_.host.memory, receive_.at(receive_.head), request.sges, 0, receive_.polarity());
    receive_.posted.push_back({.id = request.id, .index = receive_.index(), .kind = CompletionKind::Receive});
    receive_.head += kQuantaPerReceive;
    return Refusal::None;
}

I40iwWorkQueues::Reaped I40iwWorkQueues::reap(const u8* cqe) {
    Ring& ring = Cqe::is_send.get(cqe) != 0 ? send_ : receive_;
    if (Cqe::error.get(cqe) != 0 && Cqe::major_error.get(cqe) == kFlushMajorError) {
        return reap_flush(ring, cqe);
    }
    const auto named = std::ranges::find(ring.posted, Cqe::wqe_index.get(cqe), &Posted::index);
    require(named != ring.posted.end(), "the chip completed a request that was not posted");
    // Those before it were not signalled.
    for (auto earlier = named - ring.posted.begin(); earlier > 0; --earlier) {
        ring.posted.pop_front();
    }
    return {report(ring, cqe)};
}

I40iwWorkQueues::Reaped I40iwWorkQueues::reap_flush(Ring& ring, const u8* cqe) {
    // The CQE names the first WQE that has not finished, which may be a NOP, slot 0, or none yet.
    const auto before_head = [&](u32 index) { return (ring.head - index) % ring.quanta; };
    const u64 unfinished = before_head(Cqe::wqe_index.get(cqe));
    while (!ring.flushed && !ring.posted.empty() && before_head(ring.posted.front().index) > unfinished) {
        ring.posted.pop_front();
    }
    ring.flushed = true;
    const std::optional<Completion> completion =
        ring.posted.empty() ? std::nullopt : std::optional(report(ring, cqe));
    ring.flush_consumed = ring.posted.empty();
    return {completion, ring.posted.empty()};
}

Completion I40iwWorkQueues::report(Ring& ring, const u8* cqe) {
    const Posted request = take_first(ring.posted);
    Completion completion = completion_in(cqe);
    completion.id = request.id;
    completion.kind = request.kind;
    if (request.kind != CompletionKind::Receive && completion.status == Status::Success) {
        completion.bytes = request.bytes;
    }
    return completion;
}

}  // namespace stormsim::i40iw
