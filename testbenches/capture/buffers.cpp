#include "testbenches/capture/buffers.h"

#include <algorithm>
#include <set>
#include <utility>

#include "models/hsi/object_control.h"

namespace stormsim::capture {
namespace {

/// One whose index the connection does not mention, not even in an access that is refused.
Key unused_key(const Recording& recording) {
    std::set<u32> used;
    for (const Transcript& end : recording.ends) {
        for (const Fpdu& fpdu : end.messages.fpdus) {
            used.insert(context_index(fpdu.header.key));
        }
        for (const u32 place : end.messages.reads) {
            const ReadRequest read = end.messages.requests[place].read_request();
            used.insert({context_index(read.sink_key), context_index(read.source_key)});
        }
    }
    u32 index = 1;
    while (used.contains(index)) {
        ++index;
    }
    return make_key(index, 1);
}

}  // namespace

Buffers::Buffers(Verbs& verbs, AddressSpace& memory, std::array<PdNumber, 2> pds, const Recording& recording,
                 u32 end, const Plan& plan)
    : verbs_(verbs),
      memory_(memory),
      pds_(pds),
      local_bytes_(plan.receive_bytes + 1),
      local_key_(unused_key(recording)) {
    const std::vector<Message>& requests = recording.ends[end].messages.requests;
    for (const Message& request : requests) {
        local_bytes_ += request.payload.size();
    }
    for (const Phase& phase : plan.phases) {
        u64 bytes = 0;
        for (const Region& region : phase.regions) {
            bytes += region.extent.bytes();
        }
        tagged_bytes_ = std::max(tagged_bytes_, bytes);
    }
    local_ = memory.allocate(local_bytes_);
    tagged_ = memory.allocate(tagged_bytes_);
    VirtualAddress next = local_ + plan.receive_bytes;
    for (const Message& request : requests) {
        memory.write(next, request.payload);
        sources_.push_back({next, static_cast<u32>(request.payload.size()), local_key_});
        next = next + request.payload.size();
    }
    verbs.register_region({.pd = pds[0],
                           .address = local_,
                           .bytes = local_bytes_,
                           .access = Access::LocalWrite,
                           .key = local_key_});
    for (const VirtualAddress buffer : {local_, tagged_}) {
        memory.watch(buffer, [this](u64 bytes) { landed(bytes); });
    }
}

Buffers::~Buffers() {
    memory_.watch(local_, {});
    memory_.watch(tagged_, {});
}

void Buffers::enter(const Phase& phase) {
    leave_phase();
    VirtualAddress next = tagged_;
    for (const Region& region : phase.regions) {
        verbs_.register_region({.pd = pds_[region.in_foreign_pd ? 1 : 0],
                                .address = next,
                                .bytes = region.extent.bytes(),
                                .access = region.access,
                                .io_address = VirtualAddress{region.extent.start},
                                .key = region.key});
        regions_[region.key] = {region.extent, next};
        next = next + region.extent.bytes();
    }
    for (const Piece& source : phase.read_sources) {
        memory_.write(address_of(source).value(), source.bytes);
    }
    for (const Piece& piece : phase.placements) {
        if (const std::optional<VirtualAddress> address = address_of(piece)) {
            awaited_.emplace_back(*address, &piece);
        }
    }
    spoil_next_target();
}

void Buffers::leave_phase() {
    for (const auto& [key, place] : std::exchange(regions_, {})) {
        verbs_.deregister_region(key);
    }
}

void Buffers::release() {
    leave_phase();
    verbs_.deregister_region(local_key_);
    memory_.clear(local_, local_bytes_);
    memory_.clear(tagged_, tagged_bytes_);
}

std::optional<VirtualAddress> Buffers::address_of(const Piece& piece) const {
    if (!piece.key) {
        return local_ + piece.offset;
    }
    const auto region = regions_.find(*piece.key);
    if (region == regions_.end()) {
        return std::nullopt;
    }
    const auto& [extent, address] = region->second;
    const bool fits =
        extent.contains({piece.offset, piece.offset}) && piece.bytes.size() <= extent.end - piece.offset;
    return fits ? std::optional(address + (piece.offset - extent.start)) : std::nullopt;
}

void Buffers::landed(u64 bytes) {
    unchecked_bytes_ += bytes;
    while (!misplaced_ && !awaited_.empty() && unchecked_bytes_ >= awaited_.front().second->bytes.size()) {
        const auto [address, piece] = awaited_.front();
        scratch_.resize(piece->bytes.size());
        memory_.read(address, scratch_);
        if (!std::equal(scratch_.begin(), scratch_.end(), piece->bytes.begin())) {
            misplaced_ = true;
            return;
        }
        unchecked_bytes_ -= scratch_.size();
        placed_bytes_ += scratch_.size();
        ++placements_;
        awaited_.pop_front();
        spoil_next_target();
    }
    misplaced_ |= awaited_.empty() && unchecked_bytes_ > 0;
}

// Otherwise bytes that are there already would pass for new ones.
void Buffers::spoil_next_target() {
    if (awaited_.empty() || unchecked_bytes_ > 0) {
        return;
    }
    const auto [address, piece] = awaited_.front();
    scratch_.assign(piece->bytes.begin(), piece->bytes.end());
    for (u8& byte : scratch_) {
        byte = static_cast<u8>(~byte);
    }
    memory_.write(address, scratch_);
}

}  // namespace stormsim::capture
