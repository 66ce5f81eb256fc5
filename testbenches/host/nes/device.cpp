#include "testbenches/host/nes/device.h"

#include "models/hsi/nes/bar.h"
#include "models/hsi/qed/bar.h"
#include "testbenches/host/command_queue.h"
#include "testbenches/host/nes/images.h"
#include "testbenches/host/nes/queues.h"
#include "testbenches/host/private_space.h"

namespace stormsim::nes {
namespace {

/// Of the ramrods that fill in tables, which nobody waits for.
constexpr u32 kUnawaitedEcho = 0xffff;

}  // namespace

FunctionPort::Layout NesPort::open(MacAddress mac, Ipv4Address ip) {
    Layout layout = registers_.open(mac, ip);
    u64 end = 0;
    for (u8 type = 0; type < hmc::kObjectTypes; ++type) {
        end = std::max(end, layout[type].base + u64{layout[type].count} * hmc::bytes_of(hmc::Object{type}));
    }
    for (const auto& [object, count] : {std::pair{hmc::Object::ArpEntry, kTableEntries},
                                        std::pair{hmc::Object::QpImage, kImageHalves * kMostQps}}) {
        const u64 base = round_up<u64>(end, hmc::kPageBytes);
        layout[raw(object)] = {base, count};
        end = base + u64{count} * hmc::bytes_of(object);
        alignas(8) u8 range[qed::bar::kRegisterBytes] = {};
        hmc::ObjectRange::count.set(range, count);
        hmc::ObjectRange::first_page.set(range, base / hmc::kPageBytes);
        platform_.write_bar(qed::bar::kObjectRanges + raw(object) * qed::bar::kRegisterBytes, range);
    }
    return layout;
}

NesDevice::NesDevice(const DeviceSurroundings& surroundings)
    : QedDevice(surroundings), port_(surroundings.platform) {}

void NesDevice::prepare(PrivateSpace& private_memory) {
    private_memory_ = &private_memory;
    private_memory.back(hmc::Object::ArpEntry, 0, kTableEntries);
}

FunctionSettings NesDevice::start() {
    host().platform.write_register(bar::kSelect, 1);
    return QedDevice::start();
}

void NesDevice::post_command(u32 echo, HostCommand command, u32 object, std::span<const u8> settings) {
    const auto post = [&](Command ramrod) {
        write_ramrod(echo, raw(ramrod), object, CommandQueue::settings_in<ContextBuffer>(settings).address);
        ring_ramrods();
    };
    switch (command) {
        case HostCommand::CreateIwarpQp:
            private_memory_->back(hmc::Object::QpImage, u64{object} * kImageHalves, kImageHalves);
            images_.resize(std::max<std::size_t>(images_.size(), object + 1));
            images_[object] = image_for(CommandQueue::settings_in<QpSettings>(settings));
            write_image(echo, Command::CreateQp, object);
            break;
        case HostCommand::OffloadStream:
            offload(echo, object, CommandQueue::settings_in<OffloadSettings>(settings));
            break;
        case HostCommand::SuspendStream: post(Command::SuspendQp); break;
        case HostCommand::ResumeStream: post(Command::ResumeQp); break;
        case HostCommand::UploadStream: post(Command::UploadQp); break;
        case HostCommand::ReloadStream: post(Command::ReloadQp); break;
        default: QedDevice::post_command(echo, command, object, settings);
    }
}

void NesDevice::offload(u32 echo, u32 qp_index, const OffloadSettings& settings) {
    QpImage& image = images_.at(qp_index);
    const u64 token = QpContext::token.get(context_of(image));
    const auto queues = [&] { return static_cast<NesQueues*>(host().directory.queues_of(token)); };
    const u32 neighbour =
        index_in(neighbours_, Command::SetArpEntry, kArpTable.entries, {0, raw(settings.path.remote_mac)});
    const u32 source = index_in(sources_, Command::SetSourceIp, kSourceIpTable.entries, settings.path.local);
    add_connection(image, settings, {neighbour, source, queues() != nullptr && queues()->streams_first()});
    write_image(echo, Command::OffloadQp, qp_index);
    if (NesQueues* const living = queues()) {
        living->ring_for_first();
    }
}

void NesDevice::write_image(u32 echo, Command command, u32 qp_index) {
    if (editor_) {
        editor_(command, images_[qp_index]);
    }
    write_ramrod(echo, raw(command), qp_index, stage_data(CommandQueue::bytes_of(images_[qp_index])));
    ring_ramrods();
}

/// An entry lasts for ever, since a context that is reloaded looks it up again.
u32 NesDevice::index_in(Indices& indices, Command table, u32 entries, const TableEntry& entry) {
    if (const auto known = indices.find({entry.high, entry.low}); known != indices.end()) {
        return known->second;
    }
    const auto index = static_cast<u32>(indices.size());
    if (index == entries) {
        throw VerbsError("nes has room for 32 addresses of its own and 65536 neighbours");
    }
    indices[{entry.high, entry.low}] = index;
    set_entry(table, index, entry);
    return index;
}

void NesDevice::set_entry(Command table, u32 index, const TableEntry& entry) {
    write_ramrod(kUnawaitedEcho, raw(table), index, stage_data(CommandQueue::bytes_of(entry)));
}

void NesDevice::end_ramrod(u32 echo, CommandResult result) const {
    if (echo != kUnawaitedEcho) {
        QedDevice::end_ramrod(echo, result);
    } else if (result != CommandResult::Success) {
        throw VerbsError("the chip refused an entry of its address tables");
    }
}

RingSizes NesDevice::ring_sizes(const QpAttributes& attributes) const { return ring_sizes_for(attributes); }

std::unique_ptr<WorkQueues> NesDevice::make_queues(u32 qp_index, const QpAttributes& attributes,
                                                   const QpSettings& settings) {
    return std::make_unique<NesQueues>(host(), qp_index, attributes, settings);
}

u32 NesDevice::cqe_bytes() const { return Cqe::kBytes; }

std::unique_ptr<CompletionRing> NesDevice::make_cq(CqNumber number, const CqSettings& settings) {
    return std::make_unique<NesCq>(host(), number, settings);
}

void NesDevice::fit(OffloadSettings& settings) const { fit_to_context(settings); }

std::unique_ptr<Device> make_device(const DeviceSurroundings& surroundings,
                                    const DriverSettings& /*settings*/) {
    return std::make_unique<NesDevice>(surroundings);
}

}  // namespace stormsim::nes
