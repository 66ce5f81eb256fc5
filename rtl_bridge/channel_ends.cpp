#include "rtl_bridge/channel_ends.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "models/base/random.h"

namespace stormsim {

std::string to_string(const ChannelSpec& spec, const Transaction& transaction) {
    constexpr std::size_t kBytesShown = 16;
    std::string text = spec.name;
    for (const FieldInfo& field : spec.fields.fields) {
        if (const u64 value = field.read(transaction.fields.data()); value != 0) {
            text += fmt::format(" {}={:#x}", field.name, value);
        }
    }
    if (const std::size_t size = transaction.data.size(); size != 0) {
        text += " data=";
        for (const u8 byte : transaction.data.first(lesser(size, kBytesShown))) {
            text += fmt::format("{:02x}", byte);
        }
        text += fmt::format("{} ({} bytes)", size > kBytesShown ? "..." : "", size);
    }
    return text;
}

std::optional<std::string> ChannelDriver::queue(const Transaction& transaction) {
    if (transaction.fields.size() != spec().fields.bytes || transaction.data.size() > spec().data_bytes) {
        throw std::logic_error("a transaction does not fit channel " + spec().name);
    }
    for (const auto& [wire, field] : wires().fields) {
        if (wire.bits < 8 * field.bytes && field.read(transaction.fields.data()) >> wire.bits != 0) {
            return fmt::format("port {} has width {}, too narrow for {}.{} = {:#x}", wire.port, wire.bits,
                               spec().name, field.name, field.read(transaction.fields.data()));
        }
    }
    queue_.emplace_back(transaction);
    return std::nullopt;
}

void ChannelDriver::offer() {
    const StoredTransaction& transaction = queue_.front();
    const ChannelWires& ports = wires();
    for (const auto& [wire, field] : ports.fields) {
        std::memcpy(wire.bytes, transaction.fields.data() + field.offset, wire.size());
    }
    if (ports.data) {
        const std::span rest = std::span(transaction.data).subspan(bytes_sent_);
        const std::size_t bytes = lesser<std::size_t>(rest.size(), beat_bytes());
        std::ranges::copy(rest.first(bytes), ports.data.bytes);
        // Bytes that are not enabled must not matter.
        std::ranges::fill(ports.data.span().subspan(bytes), spec().framing == Framing::Keep ? 0xa5 : 0);
        ports.last.set(bytes == rest.size() ? 1 : 0);
        for (std::size_t index = 0; index < ports.keep.size(); ++index) {
            ports.keep.bytes[index] =
                static_cast<u8>((1U << lesser<std::size_t>(bytes - lesser(bytes, 8 * index), 8)) - 1);
        }
    }
    *ports.valid.bytes = 1;
}

bool ChannelDriver::advance() {
    *wires().valid.bytes = 0;
    bytes_sent_ += beat_bytes();
    if (bytes_sent_ < queue_.front().data.size()) {
        return false;
    }
    queue_.pop_front();
    bytes_sent_ = 0;
    return true;
}

void ChannelDriver::scramble(u64 seed) {
    Random random(seed, Random::Stream::RtlState);
    const auto fill = [&](const Wire& wire) {
        for (u32 offset = 0; offset < wire.size(); offset += sizeof(u64)) {
            const u64 noise = random.next();
            std::memcpy(wire.bytes + offset, &noise, lesser<std::size_t>(sizeof noise, wire.size() - offset));
        }
        wire.clear_excess();
    };
    for (const Wire& wire : {wires().data, wires().keep, wires().last}) {
        fill(wire);
    }
    for (const FieldWire& each : wires().fields) {
        fill(each.wire);
    }
}

void ChannelDriver::clear() {
    *wires().valid.bytes = 0;
    queue_.clear();
    bytes_sent_ = 0;
}

ChannelMonitor::ChannelMonitor(ChannelNumber number, const ChannelSpec& spec, ChannelWires wires)
    : ChannelEnd(number, spec, std::move(wires)) {
    taken_.fields.resize(spec.fields.bytes);
    shown_.fields.resize(spec.fields.bytes);
}

void ChannelMonitor::read_fields(std::vector<u8>& fields) const {
    for (const auto& [wire, field] : wires().fields) {
        std::memcpy(fields.data() + field.offset, wire.bytes, wire.size());
    }
}

void ChannelMonitor::read_ports(std::vector<u8>& bytes) const {
    bytes.clear();
    const auto add = [&](const Wire& wire) {
        bytes.insert(bytes.end(), wire.bytes, wire.bytes + wire.size());
    };
    for (const Wire& wire : {wires().data, wires().keep, wires().last}) {
        add(wire);
    }
    for (const FieldWire& each : wires().fields) {
        add(each.wire);
    }
}

const char* ChannelMonitor::sample() {
    if (!valid()) {
        return "valid fell before ready rose";
    }
    // The head of a queue may still be changed until it is taken.
    if ((holds_ || !ready()) && spec().flow != Flow::OutOnGrant) {
        read_ports(present_);
        if (holds_ && present_ != held_) {
            return "the beat changed while it waited for ready";
        }
        held_.swap(present_);
    }
    holds_ = !ready();
    return holds_ ? nullptr : take_beat();
}

const char* ChannelMonitor::take_beat() {
    const ChannelWires& ports = wires();
    std::vector<u8>& data = taken_.data;
    if (beats_++ == 0) {
        read_fields(taken_.fields);
        data.clear();
    }
    const bool last = ports.last ? *ports.last.bytes != 0 : data.size() + beat_bytes() >= spec().data_bytes;
    std::size_t bytes = beat_bytes();
    if (ports.keep) {
        const auto enabled = [&](std::size_t byte) {
            return ((ports.keep.bytes[byte / 8] >> (byte % 8)) & 1) != 0;
        };
        for (bytes = 0; bytes < beat_bytes() && enabled(bytes);) {
            ++bytes;
        }
        for (std::size_t byte = bytes; byte < beat_bytes(); ++byte) {
            if (!last || enabled(byte)) {
                return "keep has a gap";
            }
        }
    }
    if (ports.data && data.size() >= spec().data_bytes) {
        return "more beats than a transaction can have";
    }
    data.insert(data.end(), ports.data.bytes, ports.data.bytes + bytes);
    if (last) {
        if (spec().framing == Framing::Fixed) {
            data.resize(spec().data_bytes);
        }
        beats_ = 0;
        grants_ -= spec().flow == Flow::OutOnGrant ? 1 : 0;
        completed_ = true;
    }
    return nullptr;
}

std::optional<Transaction> ChannelMonitor::take_completed() {
    return std::exchange(completed_, false) ? std::optional(taken_.view()) : std::nullopt;
}

const Transaction& ChannelMonitor::peek() {
    read_fields(shown_.fields);
    shown_.data.assign(wires().data.bytes, wires().data.bytes + lesser(beat_bytes(), spec().data_bytes));
    return shown_view_ = shown_.view();
}

void ChannelMonitor::clear() {
    set_ready(false);
    grants_ = beats_ = 0;
    holds_ = completed_ = false;
}

}  // namespace stormsim
