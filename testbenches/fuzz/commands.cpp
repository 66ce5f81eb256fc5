// The input is a personality, and then a byte for each thing that the host does, followed by what the chip
// reads from host memory for it. The real handlers of all storms serve it, without time or traffic.

#include <array>
#include <deque>
#include <map>
#include <optional>

#include "models/hsi/everest/slow_path.h"
#include "models/hsi/i40iw/control.h"
#include "models/hsi/i40iw/fpm.h"
#include "models/hsi/nes/ramrods.h"
#include "models/hsi/qed/ramrods.h"
#include "models/microcode/handler.h"
#include "testbenches/fuzz/descriptors.h"

namespace stormsim::fuzz::descriptors {
namespace {

/// From this byte on, a QP claims a receive from the SRQ that the low bits name. Others post a command.
constexpr u8 kClaim = 0xfc;
constexpr u8 kPost = 0;
constexpr u32 kCqpSizeCode = 5;
constexpr ObjectId kFunction{.type = ObjectType::Function};

template <class Body>
Message message_for(const ObjectId& object, const Body& body) {
    Message message{};
    compose<Body>(message, object) = body;
    return message;
}

class UntimedChip {
  public:
    explicit UntimedChip(Draw& host) : host_(host) {}

    /// One command can copy a page list of any length, so the activations are limited.
    [[nodiscard]] bool is_spent() const { return activations_ >= 300; }

    /// Runs until no storm has a message.
    void deliver(const Message& first) {
        for (waiting_.push_back(first); !waiting_.empty() && !is_spent(); waiting_.pop_front()) {
            for (const StormId storm : kStorms) {
                if (leads_to(lane_of(waiting_.front().header.kind), storm)) {
                    run_thread(storm, waiting_.front());
                }
            }
        }
    }

    /// Serves a message, and the replies to its requests. Returns the reply that it makes, if it is a call.
    Message run_thread(StormId storm, Message input) {
        const ObjectId object = input.header.object;
        const microcode::Handler* const first =
            microcode::find_handler(storm, object.type, input.header.kind);
        require(first != nullptr, "a storm has a handler for each message that it gets");
        microcode::Handler reserved = *first;
        for (;;) {
            const Outbox outbox = activate(storm, input);
            std::optional<Message> request;
            outbox.for_each([&](const Message& output) {
                const Message whole = checked_copy(output, reserved.rooms);
                if (const Lane lane = lane_of(whole.header.kind); awaits_reply(lane) || lane == Lane::Reply) {
                    require(!request, "an activation makes at most one request or reply");
                    request = whole;
                } else {
                    waiting_.push_back(whole);
                }
            });
            if (!request || is_spent()) {
                return {};
            }
            if (lane_of(request->header.kind) == Lane::Reply) {
                return *request;
            }
            input = answer(*request);
            input.header.object = object;
            if (is_spent()) {
                return {};
            }
        }
    }

  private:
    /// Each section is an allocation of its own, so that AddressSanitizer guards its ends.
    u8* section_of(StormId storm, const ObjectId& object) {
        const std::array<u32, 4> key = {raw(storm), raw(object.type), raw(object.function), object.index};
        return sections_.try_emplace(key, kContextShapes[raw(object.type)].sections[raw(storm)].bytes)
            .first->second.data();
    }

    Outbox activate(StormId storm, const Message& input) {
        const ObjectId& object = input.header.object;
        require(microcode::find_handler(storm, object.type, input.header.kind) != nullptr,
                "a storm has a handler for each reply that it gets");
        ++activations_;
        Outbox outbox{};
        microcode::PathTaken path;
        outbox.used = microcode::dispatch(storm, input, section_of(storm, object), outbox.bytes, &path);
        require(outbox.used <= kOutboxBytes, "the outputs fit the outbox");
        return outbox;
    }

    /// What a storm's shell demands of an output.
    static Message checked_copy(const Message& output, std::span<microcode::Room> rooms) {
        const MessageHeader& header = output.header;
        require(raw(header.kind) < Messages::kCount && header.bytes <= sizeof(Message) &&
                    raw(header.object.type) < kObjectTypes &&
                    header.object.index < most_objects(header.object.type),
                "an output is a message about an object that can exist");
        if (const Lane lane = lane_of(header.kind); needs_room(lane)) {
            const auto room = std::ranges::find(rooms, lane, &microcode::Room::lane);
            require(room != rooms.end() && room->messages-- > 0,
                    "a handler has reserved room for its outputs");
        }
        Message whole{};
        std::memcpy(&whole, &output, header.bytes);
        return whole;
    }

    /// The host refuses the upper half of its address space.
    Message read_host(const ReadHost& read) {
        const u64 bytes = u64{read.bytes} + read.wrapped_bytes;
        require(bytes > 0 && bytes <= kMostHostReadBytes, "a read of host memory fits its reply");
        HostData reply{.bytes = raw(read.address) >> 63U == 0 ? static_cast<u32>(bytes) : 0};
        host_.fill(reply.words, reply.bytes);
        return message_for({}, reply);
    }

    /// Private memory holds what the chip wrote there, and the lower half of each type's indexes is backed.
    template <class Access>
    bool access_hmc(const Access& access, const u64* stored, HmcData& data) {
        const u32 words = hmc::bytes_of(access.type) / 8;
        require(access.count > 0 && access.count * words <= std::size(data.words),
                "an access of private memory fits its message");
        if (access.index >> 31U != 0) {
            return false;
        }
        for (u32 word = 0; word < access.count * words; ++word) {
            u64& kept = private_words_[{access.type, u64{access.index} * words + word}];
            data.words[word] = kept = stored != nullptr ? stored[word] : kept;
        }
        data.bytes = access.count * words * 8;
        return true;
    }

    Message answer(const Message& request) {
        HmcData data{};
        if (is<ReadHost>(request)) {
            return read_host(request.body<ReadHost>());
        }
        if (is<ReadHmc>(request)) {
            access_hmc(request.body<ReadHmc>(), nullptr, data);
            return message_for({}, data);
        }
        if (is<StoreHmc>(request)) {
            const auto& store = request.body<StoreHmc>();
            return message_for({}, PagesStored{access_hmc(store, store.words, data)});
        }
        if (is<StorePages>(request)) {
            return message_for({}, PagesStored{true});
        }
        if (is<RetireKeys>(request)) {
            return message_for({}, KeysRetired{});
        }
        if (is<ReadKey>(request)) {
            const ObjectId key{context_index(request.body<ReadKey>().key), ObjectType::Key,
                               request.header.object.function};
            return message_for(
                {}, KeySnapshot{reinterpret_cast<UstormKey*>(section_of(StormId::U, key))->region});
        }
        require(lane_of(request.header.kind) == Lane::Calls, "this target knows every request of a command");
        const Message reply = run_thread(StormId::U, request);
        require(reply.header.bytes != 0 || is_spent(), "a call is answered");
        return reply;
    }

    Draw& host_;
    std::deque<Message> waiting_;
    std::map<std::array<u32, 4>, std::vector<u8>> sections_;
    std::map<std::pair<hmc::Object, u64>, u64> private_words_;
    u32 activations_ = 0;
};

void claim(UntimedChip& chip, u32 srq) {
    const Message reply =
        chip.run_thread(StormId::U, message_for({.index = srq, .type = ObjectType::Srq}, ClaimReceive{}));
    require(is<ReceiveClaimed>(reply) || chip.is_spent(), "a claim on an SRQ is answered");
    const ReceiveRequest& request = reply.body<ReceiveClaimed>().receive.request;
    u64 total = 0;
    for (const Sge& sge : request.sges) {
        total += sge.bytes;
    }
    require(request.bytes == lesser<u64>(total, kMostMessageBytes),
            "a shared receive is as long as its SGEs");
}

template <class Format, class Command>
void put_ramrod(std::vector<u8>& input, Command command) {
    input.push_back(kPost);
    put_descriptor(input, Format::kBytes, [&](u8* ramrod) {
        Format::object.set(ramrod, 1);
        Format::command.set(ramrod, static_cast<u64>(command));
        Format::data.set(ramrod, 0x1000);
    });
}

/// Makes a CQ, an SRQ and a QP, all with the index 1, and claims a receive.
template <class Format, class Command>
void put_objects(std::vector<u8>& input, Personality personality, Command create_qp) {
    constexpr SpillRing kSpill{.entries = hmc::kRingGranule};
    put_ramrod<Format>(input, Command::CreateCq);
    put(input, CqSettings{.entries = 8});
    put_ramrod<Format>(input, Command::CreateSrq);
    put(input, SrqSettings{.ring_bytes = 256});
    input.push_back(kClaim + 1);
    put(input, std::array<u32, 2>{});
    put_ramrod<Format>(input, create_qp);
    QpSettings qp{.send_ring_bytes = 256, .receive_ring_bytes = 256};
    qp.send_cq = qp.receive_cq = CqNumber{1};
    qp.sent_requests = qp.outbound_reads = qp.inbound_reads = kSpill;
    qp.personality = personality;
    put(input, qp);
}

/// Adds a command to `start`, with room for its data.
template <class Format, class Command>
void add_ramrod_seed(Seeds& seeds, std::vector<u8> start, Command command) {
    put_ramrod<Format>(start, command);
    start.resize(start.size() + kMostHostReadBytes);
    seeds.add(start);
}

void put_cqp_command(std::vector<u8>& input, i40iw::cqp::Opcode opcode) {
    using i40iw::cqp::Command;
    input.push_back(kPost);
    put_descriptor(input, Command::kBytes, [&](u8* command) {
        Command::opcode.set(command, raw(opcode));
        Command::valid.set(command, 1);
    });
}

/// Each command, once private memory has been laid out.
void seed_cqp(Seeds& seeds) {
    namespace cqp = i40iw::cqp;
    namespace fpm = i40iw::fpm;
    std::vector<u8> start = {raw(Part::Commands), raw(Personality::I40iw)};
    put_descriptor(start, cqp::HostContext::kBytes,
                   [](u8* context) { cqp::HostContext::size_code.set(context, kCqpSizeCode); });
    put_cqp_command(start, cqp::Opcode::CommitFpm);
    put_descriptor(start, fpm::kBufferBytes, [](u8* buffer) {
        for (u8 number = 0; number < fpm::kTypes; ++number) {
            const fpm::Type type{number};
            fpm::Grant::count.set(buffer + fpm::commit_offset(type),
                                  type == fpm::Type::Qp ? 4 : lesser(fpm::facts_of(type).most, 256U));
        }
    });
    for (u8 opcode = 0; opcode <= raw(cqp::Opcode::SetProfile); ++opcode) {
        std::vector<u8> input = start;
        put_cqp_command(input, cqp::Opcode{opcode});
        input.resize(input.size() + kMostHostReadBytes);
        seeds.add(input);
    }
}

}  // namespace

void check_commands(Draw draw) {
    const auto personality = static_cast<Personality>(draw.take<u8>() % (raw(Personality::Nes) + 1));
    const bool has_cqp = personality == Personality::I40iw;
    UntimedChip chip(draw);
    chip.deliver(has_cqp ? message_for(kFunction, ControlContextHalf{.value = 0x1000})
                         : message_for(kFunction, SetPersonality{personality}));
    for (u32 posted = 0; !draw.rest().empty() && !chip.is_spent();) {
        if (const u8 action = draw.take<u8>(); action >= kClaim) {
            claim(chip, action - kClaim);
        } else if (has_cqp) {
            chip.deliver(message_for(kFunction, ControlHead{++posted % (2U << kCqpSizeCode)}));
        } else {
            chip.deliver(message_for(kFunction, ControlDoorbell{++posted}));
        }
    }
}

void seed_commands(Seeds& seeds) {
    for (const qed::Command create_qp : {qed::Command::CreateQp, qed::Command::CreateIwarpQp}) {
        std::vector<u8> start = {raw(Part::Commands), raw(Personality::Qed)};
        put_objects<qed::Ramrod>(start, Personality::Qed, create_qp);
        for (const qed::RamrodMeaning& each : qed::kRamrods) {
            if ((raw(each.ramrod) >> 8U) == (raw(create_qp) >> 8U)) {
                add_ramrod_seed<qed::Ramrod>(seeds, start, each.ramrod);
            }
        }
    }
    std::vector<u8> start = {raw(Part::Commands), raw(Personality::Everest)};
    put_ramrod<everest::Ramrod>(start, everest::Command::InitFunction);
    everest::FunctionSetup setup{};
    setup.event_pages = 1;
    setup.connections = 4;
    setup.mtu = 1500;
    setup.forwarding = everest::Forwarding::Rdma;
    put(start, setup);
    put_objects<everest::Ramrod>(start, Personality::Everest, everest::Command::AddConnection);
    for (u8 command = 1; command <= raw(everest::Command::SendFrame); ++command) {
        add_ramrod_seed<everest::Ramrod>(seeds, start, command);
    }
    for (u32 command = raw(nes::Command::CreateQp); command <= raw(nes::Command::SetNicAddress); ++command) {
        add_ramrod_seed<qed::Ramrod>(seeds, {raw(Part::Commands), raw(Personality::Nes)}, command);
    }
    seed_cqp(seeds);
}

}  // namespace stormsim::fuzz::descriptors
