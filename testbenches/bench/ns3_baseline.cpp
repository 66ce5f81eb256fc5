// The speed baseline: ns-3 carrying one TCP flow over a 100 Gb/s link. Prints data frames per wall second.

#include <ns3/applications-module.h>
#include <ns3/core-module.h>
#include <ns3/internet-module.h>
#include <ns3/network-module.h>
#include <ns3/point-to-point-module.h>

#include <chrono>
#include <iostream>

int main() {
    using namespace ns3;  // NOLINT(google-build-using-namespace)
    constexpr int kSegment = 1448;
    constexpr int kPort = 9;
    Config::SetDefault("ns3::TcpSocket::SegmentSize", UintegerValue(kSegment));

    const NodeContainer nodes(2);
    PointToPointHelper link;
    link.SetDeviceAttribute("DataRate", StringValue("100Gbps"));
    link.SetChannelAttribute("Delay", StringValue("1us"));
    const auto devices = link.Install(nodes);
    InternetStackHelper().Install(nodes);
    const auto addresses = Ipv4AddressHelper("192.0.2.0", "255.255.255.0").Assign(devices);

    BulkSendHelper source("ns3::TcpSocketFactory", InetSocketAddress(addresses.GetAddress(1), kPort));
    source.SetAttribute("SendSize", UintegerValue(65536));
    source.Install(nodes.Get(0));
    const auto sink =
        PacketSinkHelper("ns3::TcpSocketFactory", InetSocketAddress(Ipv4Address::GetAny(), kPort))
            .Install(nodes.Get(1));

    Simulator::Stop(MilliSeconds(8));
    const auto start = std::chrono::steady_clock::now();
    Simulator::Run();
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
    const auto bytes = static_cast<double>(DynamicCast<PacketSink>(sink.Get(0))->GetTotalRx());
    std::cout << bytes / kSegment / wall.count() << "\n";
}
