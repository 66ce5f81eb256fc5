#include "testbenches/script/parser.h"

#include <fmt/core.h>

#include <functional>
#include <utility>

#include "models/io/text.h"
#include "testbenches/script/abilities.h"
#include "testbenches/script/counts.h"
#include "testbenches/script/request_parser.h"

namespace stormsim::script {
namespace {

using Names = std::vector<std::string>;

constexpr Duration kLongestTime = 10s;
constexpr u64 kHighestPd = 255;
constexpr u64 kLongestFrame = 9600;

std::string unquoted(std::string_view text) {
    text = trimmed(text);
    const bool quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
    return std::string(quoted ? text.substr(1, text.size() - 2) : text);
}

Duration time_of(const Line& line, std::string_view text) {
    return Duration(line.quantity(text, Dimension::Time, 0, kLongestTime.count()));
}

u32 node_of(Line& line, u32 otherwise) {
    return static_cast<u32>(line.count("node", otherwise, 0, kEnds - 1));
}

/// A declaration without a node holds for both.
std::vector<u32> nodes_of(Line& line, const std::vector<u32>& otherwise = {0, 1}) {
    const u32 node = node_of(line, kEnds);
    return node == kEnds ? otherwise : std::vector{node};
}

Access access_of(Line& line) {
    const Names names = {"none", "local_write", "remote_write", "remote_read", "remote_atomic", "all"};
    constexpr std::array kRights = {Access::None,       Access::LocalWrite,   Access::RemoteWrite,
                                    Access::RemoteRead, Access::RemoteAtomic, kEveryRight};
    Access access = Access::None;
    for (const std::string& item : items_of(line.option("access").value_or("all"))) {
        access = access | kRights[line.choice(item, names, "right")];
    }
    return access;
}

void check_rights(const Line& line, Access access) {
    if (lets_peer_write(access) && !allows(access, Access::LocalWrite)) {
        line.refuse("verbs give remote_write and remote_atomic only together with local_write");
    }
}

/// Of a step that is no request.
Expected outcome_of(Line& line) {
    return {.any = line.choice(line.option("expect").value_or("success"), Names{"success", "any"},
                               "outcome") == 1};
}

class Parser {
  public:
    explicit Parser(const InputFile& file) : file_(file), builder_(file) {
        for (const Action action :
             {Action::Write, Action::Read, Action::Send, Action::Receive, Action::Bind, Action::Invalidate,
              Action::Register, Action::CompareSwap, Action::FetchAdd}) {
            on(name_of(action), [this, action](Line& line) { parse_request(action, line, builder_); });
        }
        for (const Action action : {Action::Drain, Action::Resume, Action::Restart, Action::Reconnect}) {
            on(name_of(action), [this, action](Line& line) { change_state(action, line); });
        }
        using enum Fault::Kind;
        for (const auto& [name, kind] : {std::pair{"drop", Drop},
                                         {"duplicate", Duplicate},
                                         {"reorder", Reorder},
                                         {"corrupt", Corrupt},
                                         {"delay", DelayRead}}) {
            on(name, [this, kind = kind](Line& line) { fault(kind, line); });
        }
        for (const auto& [name, parse] : {std::pair{"version", &Parser::version},
                                          {"extends", &Parser::extends},
                                          {"set", &Parser::set},
                                          {"region", &Parser::region},
                                          {"srq", &Parser::srq},
                                          {"qp", &Parser::qp},
                                          {"close", &Parser::close},
                                          {"reload", &Parser::reload},
                                          {"wait", &Parser::wait},
                                          {"pause", &Parser::pause},
                                          {"deregister", &Parser::deregister},
                                          {"to_error", &Parser::to_error},
                                          {"expect", &Parser::expect}}) {
            on(name, std::bind_front(parse, this));
        }
        on("fast_region", [this](Line& line) { lease(line, /*is_window=*/false); });
        on("window", [this](Line& line) { lease(line, /*is_window=*/true); });
    }

    ScriptFile parse() && {
        std::string_view text = file_.contents;
        text.remove_prefix(text.starts_with("\ufeff") ? 3 : 0);
        if (text.find('\0') != std::string_view::npos) {
            Line(file_, 1, "").refuse("this is not UTF-8 text; if it is UTF-16, save it as UTF-8");
        }
        for (u32 number = 1; !text.empty(); ++number) {
            const std::size_t end = lesser(text.find_first_of("\r\n"), text.size());
            if (Line line(file_, number, text.substr(0, end)); !line.empty()) {
                parsers_[line.choice(line.word("a statement such as write or set"), statements_,
                                     "statement")](line);
                started_ = true;
            }
            text.remove_prefix(end);
            text.remove_prefix(text.starts_with("\r\n") ? 2 : lesser<std::size_t>(text.size(), 1));
        }
        result_.script = std::move(builder_).finish();
        return std::move(result_);
    }

  private:
    void on(const char* statement, std::function<void(Line&)> parser) {
        statements_.emplace_back(statement);
        parsers_.push_back(std::move(parser));
    }

    // NOLINTNEXTLINE(readability-make-member-function-const): it is listed with the others
    void version(Line& line) {
        if (started_) {
            line.refuse("version must be the first statement");
        }
        const std::string text = line.word("the version");
        if (line.quantity(text, Dimension::Count, 0, ~u64{0}) != kVersion) {
            line.refuse(
                fmt::format("version {} is not supported; this program reads version {}", text, kVersion));
        }
        line.finish();
    }

    void extends(Line& line) {
        if (result_.extends || line.rest().empty()) {
            line.refuse("a script extends one scenario file or preset");
        }
        result_.extends = {.key = "extends", .text = unquoted(line.rest()), .place = line.place()};
    }

    void set(Line& line) {
        const std::size_t equals = line.rest().find('=');
        if (equals == std::string_view::npos) {
            line.refuse(fmt::format("{} is not of the form KEY=VALUE", in_quotes(line.rest())));
        }
        const std::string key = lower_case(trimmed(line.rest().substr(0, equals)));
        if (key.starts_with("workload.")) {
            line.refuse(
                fmt::format("{} has no effect, because a script takes the workload's place", in_quotes(key)));
        }
        if (const auto [first, is_new] = setting_lines_.emplace(key, line.number()); !is_new) {
            line.refuse(fmt::format("{} is set on line {} already, and a setting holds for the whole run",
                                    in_quotes(key), first->second));
        }
        result_.settings.push_back(
            {.key = key, .text = unquoted(line.rest().substr(equals + 1)), .place = line.place()});
    }

    void region(Line& line) {
        Region region{.name = line.word("the region's name"),
                      .bytes = static_cast<i64>(
                          line.quantity(line.word("the size"), Dimension::Size, 1, kMostBytes.count())),
                      .page_offset = line.offset(line.option("page_offset").value_or("0"), (1_GiB).count()),
                      .access = access_of(line),
                      .pd = static_cast<u32>(line.count("pd", 0, 0, kHighestPd)),
                      .zeroed = line.flag("zeroed")};
        check_rights(line, region.access);
        for (const u32 node : nodes_of(line)) {
            region.node = node;
            builder_.declare(line, region);
        }
        line.finish();
    }

    void lease(Line& line, bool is_window) {
        Lease lease{.name = line.word("the name"),
                    .bytes = static_cast<i64>(
                        line.quantity(line.word("the size"), Dimension::Size, 1, kMostBytes.count())),
                    .access = access_of(line),
                    .is_window = is_window};
        const std::optional<std::string> place = line.option("in");
        if (!place) {
            line.refuse("its memory is missing, as in in=REGION or in=REGION+OFFSET");
        }
        if (!is_window) {
            check_rights(line, lease.access);
        }
        const std::size_t sign = place->find_first_of("+-");
        const std::string region = place->substr(0, sign);
        lease.offset = sign == std::string::npos ? 0 : line.offset(place->substr(sign), kMostBytes.count());
        for (const u32 node : nodes_of(line, builder_.nodes_with(line, region))) {
            lease.region = builder_.region(line, region, node);
            builder_.declare(line, lease);
        }
        line.finish();
    }

    void srq(Line& line) {
        SharedQueue queue{.name = line.word("the SRQ's name"),
                          .pd = static_cast<u32>(line.count("pd", 0, 0, kHighestPd))};
        if (line.flag("xrc")) {
            builder_.needs_roce(line);
            queue.domain = static_cast<u32>(line.count("domain", 0, 0, kHighestPd));
            queue.cq = static_cast<u32>(line.count("cq", 0, 0, kMostConnections - 1));
        }
        for (const u32 node : nodes_of(line)) {
            queue.node = node;
            builder_.declare(line, queue);
        }
        line.finish();
    }

    void qp(Line& line) {
        const std::string name = line.word("the QP's name");
        const u64 cq = line.count("cq", 0, 0, kMostConnections - 1);
        const std::optional<std::string> srq = line.option("srq");
        QpEnd end{.access = access_of(line),
                  .pd = static_cast<u32>(line.count("pd", 0, 0, kHighestPd)),
                  .send_cq = static_cast<u32>(cq),
                  .receive_cq = static_cast<u32>(line.count("recv_cq", cq, 0, kMostConnections - 1))};
        const Service service = std::array{Service::Rc, Service::Uc, Service::Ud, Service::Xrc}.at(
            line.choice(line.option("type").value_or("rc"), Names{"rc", "uc", "ud", "xrc"}, "type"));
        const bool is_xrc = service == Service::Xrc;
        const auto initiator = static_cast<u32>(is_xrc ? line.count("from", 0, 0, kEnds - 1) : 0);
        end.domain = static_cast<u32>(is_xrc ? line.count("domain", 0, 0, kHighestPd) : 0);
        if (service != Service::Rc) {
            builder_.needs_roce(line);
        }
        for (const u32 node : nodes_of(line)) {
            const bool has_srq = srq && !(is_xrc && node == initiator);
            end.srq = has_srq ? std::optional(builder_.shared_queue(line, *srq, node)) : std::nullopt;
            builder_.declare(line, name, node, end, service, initiator);
        }
        line.finish();
    }

    void wait(Line& line) {
        const bool counts_frames = line.flag("count_frames");
        if (counts_frames && std::exchange(counts_frames_, true)) {
            line.refuse("only one wait can have count_frames");
        }
        add(line, {.action = Action::Wait, .counts_frames = counts_frames});
    }

    void pause(Line& line) {
        add(line, {.action = Action::Pause, .pause = time_of(line, line.word("the time"))});
    }

    void deregister(Line& line) {
        const std::string name = line.word("the region's name");
        for (const u32 node : nodes_of(line, builder_.nodes_with(line, name))) {
            add(line,
                {.action = Action::Deregister, .node = node, .remote = {builder_.region(line, name, node)}});
        }
    }

    void to_error(Line& line) {
        add(line, {.action = Action::MoveToError, .node = node_of(line, 0), .qp = qp_of(line)});
    }

    void close(Line& line) {
        builder_.needs_iwarp(line);
        add(line, {.action = Action::Close, .node = node_of(line, 0), .qp = qp_of(line)});
    }

    void reload(Line& line) {
        builder_.needs_iwarp(line);
        add(line, {.action = Action::Reload,
                   .node = node_of(line, 0),
                   .qp = qp_of(line),
                   .expected = outcome_of(line),
                   .pause = time_of(line, line.option("for").value_or("0ns"))});
    }

    void change_state(Action action, Line& line) {
        builder_.needs_roce(line);
        Step step{.action = action, .qp = qp_of(line)};
        if (action == Action::Reconnect) {
            const u64 passive = line.count("passive", kEnds, 0, kEnds - 1);
            step.passive = passive != kEnds;
            step.node = static_cast<u32>(passive % kEnds);
        } else {
            step.node = node_of(line, builder_.connection(step.qp).initiator);
            step.expected = outcome_of(line);
        }
        add(line, step);
    }

    u32 qp_of(Line& line) { return builder_.connection(line, line.option("qp").value_or("main")); }

    void add(const Line& line, Step step) {
        line.finish();
        step.line = line.number();
        builder_.add(line, step);
    }

    void fault(Fault::Kind kind, Line& line) {
        Fault fault{.kind = kind, .line = line.number(), .node = node_of(line, 0)};
        const bool is_dma = kind == Fault::Kind::DelayRead;
        const Names targets = is_dma ? Names{"dma_read", "dma_write"} : Names{"frame"};
        if (line.choice(line.word(is_dma ? "dma_read or dma_write" : "the word frame"), targets, "target") ==
            1) {
            fault.kind = Fault::Kind::DelayWrite;
        }
        fault.number = line.quantity(line.word("the number"), Dimension::Count, 1, 1'000'000'000);
        const std::optional<std::string> by = is_dma ? line.option("by") : std::nullopt;
        if (kind == Fault::Kind::Reorder) {
            fault.behind = line.count("behind", 1, 1, 1'000'000);
        } else if (kind == Fault::Kind::Corrupt) {
            // Seven from the end is before the ICRC, and before the padding of the shortest frame.
            fault.byte = line.offset(line.option("byte").value_or("-7"), kLongestFrame);
        }
        const u64 repeat = line.count("repeat", 1, 1, kMostFaults);
        line.finish();
        if (is_dma && !by) {
            line.refuse("the time is missing, as in by=10us");
        }
        fault.delay = by ? time_of(line, *by) : Duration();
        for (u64 round = 0; round < repeat; ++round, ++fault.number) {
            builder_.add(line, fault);
        }
    }

    void expect(Line& line) {
        const std::string text = lower_case(line.rest());
        if (!line.flag("event")) {
            expect_count(line, text);
            return;
        }
        Names events;
        for (const AsyncEvent event : kQpEvents) {
            events.emplace_back(name_of(event));
        }
        const AsyncEvent event = kQpEvents.at(line.choice(line.word("the event"), events, "event"));
        builder_.add(ExpectedEvent{{event, node_of(line, 1), qp_of(line)}, line.number()});
        line.finish();
    }

    void expect_count(const Line& line, const std::string& text) {
        const std::size_t sign = text.find_first_of("<=>!");
        const std::size_t number = text.find_first_not_of("<=>!", sign);
        if (number == std::string::npos) {
            line.refuse(
                "expect takes an event or a comparison, as in `expect event access_violation` or "
                "`expect frames.retransmitted >= 1`");
        }
        if (count_keys_.empty()) {
            for (const auto& count : zero_counts()) {
                count_keys_.push_back(count.first);
            }
        }
        const std::string key(trimmed(text.substr(0, sign)));
        const Names comparisons = {"=", "==", "<=", ">=", "<", ">"};
        ExpectedCount count{.key = count_keys_[line.choice(key, count_keys_, "count")],
                            .line = line.number()};
        const std::string& comparison =
            comparisons[line.choice(text.substr(sign, number - sign), comparisons, "comparison")];
        const u64 value = line.quantity(trimmed(text.substr(number)), Dimension::Count,
                                        comparison == "<" ? 1 : 0, u64{1} << 62U);
        if (!comparison.starts_with('<')) {
            count.min = value + (comparison == ">" ? 1 : 0);
        }
        if (!comparison.starts_with('>')) {
            count.max = value - (comparison == "<" ? 1 : 0);
        }
        builder_.add(count);
    }

    const InputFile& file_;
    Builder builder_;
    ScriptFile result_;
    Names statements_;
    std::vector<std::function<void(Line&)>> parsers_;
    Names count_keys_;
    std::map<std::string, u32> setting_lines_;
    bool started_ = false;
    bool counts_frames_ = false;
};

}  // namespace

bool is_script(const std::filesystem::path& path) {
    return lower_case(path.extension().string()) == ".verbs";
}

ScriptFile parse(const InputFile& file) { return Parser(file).parse(); }

void check_protocol(const Script& script, const InputFile& file, Protocol protocol,
                    const std::array<Personality, kEnds>& personalities) {
    if (protocol == Protocol::Roce) {
        if (script.iwarp_line != 0) {
            Line(file, script.iwarp_line, "").refuse("a script has this only with protocol=iwarp");
        }
        return;
    }
    if (script.roce_line != 0) {
        Line(file, script.roce_line, "").refuse("a script has this only with protocol=roce");
    }
    for (const Step& step : script.steps) {
        if (step.action == Action::Read && step.local.size() > 1) {
            Line(file, step.line, "").refuse("a read has one SGE with iWARP");
        }
        const Abilities able = abilities_of(protocol, personalities.at(step.node));
        const auto refuse_if = [&](bool wrong, std::string_view what) {
            if (wrong) {
                Line(file, step.line, "").refuse(fmt::format("{} with iWARP on {}", what, able.name));
            }
        };
        refuse_if(step.action == Action::Read && step.term && !able.reads_invalidate, "no read invalidates");
        refuse_if(step.inline_data && step.bytes() > able.inline_bytes,
                  fmt::format("at most {} bytes can be inline", able.inline_bytes));
        refuse_if(step.local.size() > able.sges, fmt::format("a request has at most {} SGEs", able.sges));
        refuse_if(step.srq && !able.shares_receives, "there is no SRQ");
        refuse_if(step.action == Action::Reload && !able.offloads, "there is no reload");
    }
}

}  // namespace stormsim::script
