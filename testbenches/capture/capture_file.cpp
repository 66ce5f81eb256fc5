#include "testbenches/capture/capture_file.h"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include <algorithm>
#include <cstring>

#include "models/base/whole_file.h"
#include "models/io/text.h"
#include "testbenches/capture/big_endian.h"
#include "testbenches/report/format.h"

namespace stormsim::capture {
namespace {

constexpr std::string_view kPcapngMagic = "\x0a\x0d\x0d\x0a";
constexpr std::string_view kFileMagics[] = {kPcapngMagic, "\xa1\xb2\xc3\xd4", "\xd4\xc3\xb2\xa1",
                                            "\xa1\xb2\x3c\x4d", "\x4d\x3c\xb2\xa1"};

struct LinkHeader {
    int type;
    u32 bytes;
    u32 ether_type_at;
    u32 source_at;
};

constexpr LinkHeader kLinkHeaders[] = {
    {DLT_EN10MB, 14, 12, 6}, {DLT_LINUX_SLL, 16, 14, 6}, {DLT_LINUX_SLL2, 20, 0, 12}};

const LinkHeader* link_header(int type) {
    const auto* found = std::ranges::find(kLinkHeaders, type, &LinkHeader::type);
    return found == std::end(kLinkHeaders) ? nullptr : found;
}

std::string link_name(int type) {
    constexpr int kRawIpInFiles = 101;
    type = type == kRawIpInFiles ? DLT_RAW : type;
    const char* name = pcap_datalink_val_to_name(type);
    return name == nullptr ? std::to_string(type)
                           : fmt::format("{} ({})", name, pcap_datalink_val_to_description(type));
}

void strip_vlan_tags(Packet& packet) {
    constexpr u16 kTagTypes[] = {0x8100, 0x88a8, 0x9100};
    while (std::ranges::count(kTagTypes, packet.ether_type) > 0 && packet.bytes.size() >= 4) {
        packet.vlan = big_endian<u16>(packet.bytes, 0);
        packet.ether_type = big_endian<u16>(packet.bytes, 2);
        packet.bytes = packet.bytes.subspan(4);
    }
}

}  // namespace

bool CaptureFile::is_one(const std::filesystem::path& path) {
    const std::string name = lower_case(path.filename().string());
    for (const std::string ending : {".pcap", ".pcapng", ".cap"}) {
        if (name.ends_with(ending) || name.ends_with(ending + ".gz") || name.ends_with(ending + ".zst")) {
            return true;
        }
    }
    std::string start(4, '\0');
    if (std::error_code error; std::filesystem::is_regular_file(path, error)) {
        std::ifstream(path, std::ios::binary).read(start.data(), 4);
    }
    return std::ranges::count(kFileMagics, start) > 0;
}

CaptureFile::CaptureFile(const std::filesystem::path& path) : reader_(nullptr, pcap_close) {
    const auto refuse = [&](const std::string& cause) { throw InputError(path.string() + ": " + cause); };
    contents_ = read_whole_file(path, kLargest);
    identity_ = {.path = path, .streamed_hash = sha256(contents_)};
    if (contents_.empty()) {
        refuse("the file is empty");
    }
    if (const bool gzip = contents_.starts_with("\x1f\x8b");
        gzip || contents_.starts_with("\x28\xb5\x2f\xfd")) {
        refuse(fmt::format("the file is compressed; use `{} -dc FILE | stormsim replay /dev/stdin`",
                           gzip ? "gzip" : "zstd"));
    }
    if (contents_.starts_with(kPcapngMagic)) {
        level_interfaces();
    }
    std::FILE* stream = fmemopen(contents_.data(), contents_.size(), "rb");
    if (stream == nullptr) {
        throw std::bad_alloc();
    }
    std::array<char, PCAP_ERRBUF_SIZE> cause{};
    reader_.reset(pcap_fopen_offline(stream, cause.data()));
    if (!reader_) {
        std::fclose(stream);
        refuse(fmt::format("cannot read it as pcap or pcapng: {}", cause.data()));
    }
    if (const int type = pcap_datalink(reader_.get()); link_types_.empty() && link_header(type) == nullptr) {
        refuse(fmt::format("its link type is {}; only Ethernet and Linux cooked captures can be replayed",
                           link_name(type)));
    }
}

// libpcap refuses interfaces that differ in link type or snap length, as those of a merged file do. So it is
// shown equal ones.
void CaptureFile::level_interfaces() {
    enum Block : u32 {
        Interface = 1,
        OldPacket = 2,
        SimplePacket = 3,
        EnhancedPacket = 6,
        Section = 0x0a0d0d0a
    };
    constexpr u64 kShortestBlock = 16;
    bool is_little = true;
    const auto number = [&](u64 at, u32 bytes) {
        u32 value = 0;
        for (u32 index = 0; index < bytes; ++index) {
            value = (value << 8U) | static_cast<u8>(contents_[at + (is_little ? bytes - 1 - index : index)]);
        }
        return value;
    };
    std::vector<u16> interfaces;
    for (u64 at = 0, length = 0; at + kShortestBlock <= contents_.size(); at += length) {
        const u32 block = number(at, 4);
        if (block == Section) {
            is_little = contents_[at + 8] == '\x4d';
            interfaces.clear();
        }
        length = number(at + 4, 4);
        if (length < 12) {
            break;
        }
        if (block == Interface) {
            interfaces.push_back(static_cast<u16>(number(at + 8, 2)));
            contents_[at + 8] = is_little ? DLT_EN10MB : 0;
            contents_[at + 9] = is_little ? 0 : DLT_EN10MB;
            std::memset(&contents_[at + 12], 0, 4);
        } else if (block == EnhancedPacket || block == OldPacket || block == SimplePacket) {
            const u32 index = block == SimplePacket ? 0 : number(at + 8, block == OldPacket ? 2 : 4);
            link_types_.push_back(index < interfaces.size() ? interfaces[index] : u16{DLT_NULL});
        }
    }
}

bool CaptureFile::next(Packet& packet) {
    pcap_pkthdr* record = nullptr;
    const u8* bytes = nullptr;
    int status = 0;
    while ((status = pcap_next_ex(reader_.get(), &record, &bytes)) == 1) {
        const int type = frames_ < link_types_.size() ? link_types_[frames_] : pcap_datalink(reader_.get());
        ++frames_;
        const LinkHeader* link = link_header(type);
        if (link == nullptr) {
            ++foreign_frames_;
            foreign_type_ = type;
            continue;
        }
        const std::span<const u8> frame(bytes, record->caplen);
        packet = {.frame = frames_,
                  .microseconds = i64{static_cast<u32>(record->ts.tv_sec)} * 1'000'000 + record->ts.tv_usec,
                  .cut_bytes = record->len - std::min(record->len, record->caplen)};
        if (frame.size() >= link->bytes) {
            packet.source = MacAddress{big_endian<u64>(frame, link->source_at, 6)};
            packet.ether_type = big_endian<u16>(frame, link->ether_type_at);
            packet.bytes = frame.subspan(link->bytes);
            strip_vlan_tags(packet);
        }
        return true;
    }
    if (status == PCAP_ERROR) {
        damage_ = fmt::format("the file is {} after frame {} ({})",
                              std::feof(pcap_file(reader_.get())) != 0 ? "cut short" : "damaged", frames_,
                              pcap_geterr(reader_.get()));
    }
    return false;
}

std::string CaptureFile::foreign_frames() const {
    return foreign_frames_ == 0 ? ""
                                : fmt::format("{} of link type {} cannot be read",
                                              counted(foreign_frames_, "frame"), link_name(foreign_type_));
}

}  // namespace stormsim::capture
