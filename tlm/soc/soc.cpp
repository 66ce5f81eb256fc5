#include "tlm/soc/soc.h"

#include <stdexcept>

#include "tlm/context_cache/context_cache.h"
#include "tlm/context_cache/key_reader.h"
#include "tlm/dma/dma_engine.h"
#include "tlm/doorbell/doorbell_target.h"
#include "tlm/pcie/pcie_link.h"
#include "tlm/receive/parser.h"
#include "tlm/registers/register_block.h"
#include "tlm/storm/storm.h"
#include "tlm/stream/stream_engine.h"
#include "tlm/timers/timers.h"
#include "tlm/transmit/packet_builder.h"

namespace stormsim {
namespace {

enum PcieClient : u32 {
    kHmcClient,
    kDmaClient,
    kBuilderClient,
    kStreamClient,
    kInterruptClient,
    kPcieClients
};

}  // namespace

struct Soc::Blocks {
    Probes probes;
    KeyPins pins;
    Fabric fabric;
    PcieLink pcie;
    InterruptUnit interrupts;
    DoorbellTarget doorbell;
    RegisterBlock registers;
    Scheduler scheduler;
    CongestionUnit congestion;
    Timers timers;
    Hmc hmc;
    ContextCache context_cache;
    KeyReader key_reader;
    DmaEngine dma;
    CrcEngine crc;
    Mac mac;
    TraitsTable traits{fabric};
    PacketBuilder packet_builder;
    RxBuffer rx_buffer;
    Parser parser;
    StreamEngine stream_engine;
    std::array<std::unique_ptr<Storm>, kStormCount> storms;

    Blocks(NodeId node, const ChipConfig& chip, const LinkConfig& link, u64 seed,
           const StormCoreFactory& make_core)
        : fabric("fabric", chip, probes),
          pcie("pcie", chip.pcie, kPcieClients, probes),
          interrupts("interrupts", chip.interrupts),
          doorbell("doorbell", chip, fabric, interrupts),
          registers("registers", fabric),
          scheduler("scheduler", chip.scheduler, fabric),
          congestion("congestion", chip.dcqcn, link, fabric, scheduler),
          timers("timers", fabric),
          hmc("hmc", chip, fabric),
          context_cache("context_cache", chip, Random(seed, Random::Stream::CacheVictim, raw(node)), probes),
          key_reader("key_reader", chip.context_cache.hit_latency / chip.core.clock, fabric, pins),
          dma("dma_engine", chip.dma, fabric, pins, interrupts),
          crc("crc", chip, probes),
          mac("mac", chip.mac, link, fabric),
          packet_builder("packet_builder", chip, fabric, pins, traits, congestion),
          rx_buffer("rx_buffer", chip, link, fabric),
          parser("parser", chip, fabric, traits, congestion),
          stream_engine("stream_engine", chip, fabric) {
        for (const StormId id : kStorms) {
            storms[raw(id)] =
                std::make_unique<Storm>(name_of(id), id, chip, fabric, pins, make_core(node, id));
        }
        connect_state();
        connect_transmit();
        connect_receive();
    }

    void connect_state() {
        for (const StormId id : kStorms) {
            storms[raw(id)]->contexts.bind(context_cache.client(raw(id)));
        }
        key_reader.cache.bind(context_cache.client(ContextCache::kKeyReader));
        context_cache.hmc.bind(hmc.contexts);
        hmc.dma.bind(pcie.client(kHmcClient));
        dma.dma.bind(pcie.client(kDmaClient));
        dma.follow_management_qp(parser.management_qp());
        interrupts.dma.bind(pcie.client(kInterruptClient));
    }

    void connect_transmit() {
        pcie.bar().to_chip.bind(doorbell.from_pcie);
        pcie.bar().read_with([this](u64 offset) {
            return offset == qed::bar::kDoorbellStatus ? doorbell.status() : registers.read(offset);
        });
        packet_builder.backlog.bind(scheduler);
        packet_builder.dma.bind(pcie.client(kBuilderClient));
        packet_builder.crc.bind(crc.transmit);
        packet_builder.mac.bind(mac);
        packet_builder.to_mac.bind(mac.from_builder);
    }

    void connect_receive() {
        mac.to_buffer.bind(rx_buffer.from_mac);
        rx_buffer.mac.bind(mac);
        rx_buffer.to_parser.bind(parser.from_buffer);
        parser.crc.bind(crc.receive);
        parser.mac.bind(mac);
        parser.frames.bind(rx_buffer);
        packet_builder.frames.bind(rx_buffer);
        packet_builder.to_parser.bind(parser.from_builder);
        registers.add_counters(
            [this](FunctionId function, u32 offset) { return traits.sets().read(function, offset); });
        stream_engine.dma.bind(pcie.client(kStreamClient));
        stream_engine.crc.bind(crc.reassembled);
        stream_engine.frames.bind(rx_buffer);
        dma.frames.bind(rx_buffer);
    }
};

Soc::Soc(const sc_core::sc_module_name& name, NodeId node, const ChipConfig& chip, const LinkConfig& link,
         u64 seed, const StormCoreFactory& make_core, const TimingConfig& timing)
    : sc_module(name), blocks_(std::make_unique<Blocks>(node, chip, link, seed, make_core)) {
    if (sc_core::sc_get_time_resolution() != sc_core::sc_time(1, sc_core::SC_PS)) {
        throw std::logic_error("the SoC needs a SystemC time resolution of 1 ps");
    }
    Timetable::get().use(timing);
    if (timing.is_loose()) {
        blocks_->pcie.take_no_time();
        for (const auto& storm : blocks_->storms) {
            storm->take_no_time();
        }
    }
    bar.bind(blocks_->pcie.bar().from_host);
    blocks_->pcie.memory.bind(dma);
    blocks_->pcie.interrupt.bind(interrupt);
    blocks_->mac.wire_out.bind(ethernet_out);
    ethernet_in.bind(blocks_->mac.wire_in);
}

Soc::~Soc() = default;

void Soc::use_rtl(const BoundaryFactory& make) {
    blocks_->doorbell.use_rtl(make);
    blocks_->context_cache.use_rtl(make);
    blocks_->hmc.use_rtl(make);
    blocks_->crc.use_rtl(make);
}

ContextPool& Soc::context_pool(PoolId id) { return blocks_->context_cache.pool(id); }

Probes& Soc::probes() { return blocks_->probes; }

void Soc::watch_registers(std::function<void(u64 offset, u32 value)> watcher) {
    blocks_->registers.add_watcher(std::move(watcher));
}

ChipStatistics Soc::statistics() const {
    const Blocks& blocks = *blocks_;
    const auto storm = [&](StormId id) { return blocks.storms[raw(id)]->statistics(); };
    DoorbellStatistics doorbell = blocks.doorbell.statistics();
    doorbell.direct_declined = blocks.registers.direct_packets_declined();
    return between({}, {.pcie = blocks.pcie.statistics(),
                        .doorbell = doorbell,
                        .scheduler = blocks.scheduler.statistics(),
                        .timers = blocks.timers.statistics(),
                        .tstorm = storm(StormId::T),
                        .ustorm = storm(StormId::U),
                        .xstorm = storm(StormId::X),
                        .cstorm = storm(StormId::C),
                        .context_cache = blocks.context_cache.statistics(),
                        .hmc = blocks.hmc.statistics(blocks.context_cache.hits()),
                        .packet_builder = blocks.packet_builder.statistics(),
                        .crc = blocks.crc.statistics(),
                        .mac = blocks.mac.statistics(),
                        .rx_buffer = blocks.rx_buffer.statistics(),
                        .parser = blocks.parser.statistics(),
                        .stream_engine = blocks.stream_engine.statistics(),
                        .dma = blocks.dma.statistics(),
                        .dcqcn = blocks.congestion.statistics(),
                        .interrupts = blocks.interrupts.statistics()});
}

ChipStatistics Soc::start_window() {
    blocks_->timers.start_window();
    blocks_->rx_buffer.start_window();
    for (const auto& storm : blocks_->storms) {
        storm->start_window();
    }
    return statistics();
}

Bytes Soc::payload_posted() const { return blocks_->dma.payload_posted(); }

std::vector<std::string> Soc::waiting() const {
    std::vector<std::string> lines;
    const auto ask = [&](const auto& block) {
        if (const std::string text = block.waiting(); !text.empty()) {
            lines.push_back(block.basename() + (": " + text));
        }
    };
    ask(blocks_->pcie);
    ask(blocks_->interrupts);
    ask(blocks_->doorbell);
    ask(blocks_->scheduler);
    ask(blocks_->timers);
    ask(blocks_->context_cache);
    ask(blocks_->mac);
    ask(blocks_->parser);
    ask(blocks_->stream_engine);
    for (const auto& storm : blocks_->storms) {
        ask(*storm);
    }
    return lines;
}

}  // namespace stormsim
