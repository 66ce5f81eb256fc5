#include "testbenches/script/request_parser.h"

#include <fmt/core.h>

#include <numeric>

namespace stormsim::script {
namespace {

/// One size for each SGE.
std::vector<i64> sge_sizes(Line& line, std::size_t places) {
    const std::vector<std::string> items = items_of(line.word("the size"), '+');
    std::vector<i64> sizes;
    for (const std::string& item : items) {
        sizes.push_back(static_cast<i64>(line.quantity(item, Dimension::Size, 0, kMostBytes.count())));
    }
    const auto count =
        static_cast<i64>(line.count("sges", sizes.size() > 1 ? sizes.size() : places, 1, kMostSges));
    if (count > kMostSges) {
        line.refuse(fmt::format("a request has at most {} SGEs", kMostSges));
    }
    if (sizes.size() == 1) {
        const i64 total = sizes.front();
        sizes.assign(count, total / count);
        sizes.back() += total % count;
    }
    if (std::ssize(sizes) != count || (places > 1 && sizes.size() != places)) {
        line.refuse("the sizes, sges= and local= disagree on the number of SGEs");
    }
    return sizes;
}

Expected expected_of(Line& line, Action action) {
    const std::optional<std::string> list = line.option("expect");
    if (!list) {
        return {};
    }
    std::vector<std::string> choices;
    for (u32 status = 0; status < kStatusCount; ++status) {
        choices.emplace_back(name_of(static_cast<Status>(status)));
    }
    choices.emplace_back("any");
    if (action == Action::Receive) {
        choices.emplace_back("none");
    }
    Expected expected{.statuses = {}};
    for (const std::string& item : items_of(*list)) {
        if (const std::size_t index = line.choice(item, choices, "status"); index < kStatusCount) {
            expected.statuses.set(index);
        } else {
            (item == "any" ? expected.any : expected.pending) = true;
        }
    }
    return expected;
}

/// The options that all that is posted has.
Step posting_of(Action action, Line& line, Builder& builder) {
    Step step{.action = action,
              .line = line.number(),
              .node = static_cast<u32>(line.count("node", action == Action::Receive ? 1 : 0, 0, kEnds - 1)),
              .expected = expected_of(line, action)};
    if (const auto srq = action == Action::Receive ? line.option("srq") : std::nullopt) {
        step.srq = builder.shared_queue(line, *srq, step.node);
    } else {
        step.qp = builder.connection(line, line.option("qp").value_or("main"));
    }
    if (step.is_request()) {
        step.fence = line.flag("fence");
        step.local_fence = action == Action::Invalidate && line.flag("local_fence");
        const bool american = line.flag("unsignaled");
        step.signalled = !line.flag("unsignalled") && !american;
    }
    return step;
}

}  // namespace

void parse_request(Action action, Line& line, Builder& builder) {
    if (action > Action::Receive) {
        Step step = posting_of(action, line, builder);
        step.term = builder.term(line, line.word("the name of a fast region or window"), step.node, action);
        line.finish();
        builder.add(line, step);
        return;
    }
    const bool has_remote = action == Action::Write || action == Action::Read;
    const std::vector<std::string> places = items_of(line.option("local").value_or("auto"));
    const std::string remote = has_remote ? line.option("remote").value_or("auto") : "";

    Step step = posting_of(action, line, builder);
    step.inline_data = step.moves_data() && line.flag("inline");
    if (const auto name = action == Action::Send ? line.option("invalidate") : std::nullopt) {
        step.term = builder.term(line, *name, peer_of(step.node), action);
    } else if (action == Action::Read && line.flag("invalidate")) {
        step.term = builder.term(line, places.front().substr(0, places.front().find_first_of("+-")),
                                 step.node, action);
    }
    const bool with_receive = action == Action::Send && !line.flag("no_recv");
    const u64 repeat = line.count("repeat", 1, 1, kMostSteps);
    const std::vector<i64> sizes = sge_sizes(line, places.size());
    const i64 bytes = std::accumulate(sizes.begin(), sizes.end(), i64{0});
    line.finish();
    if (step.inline_data && (action == Action::Read || bytes > kMostInlineBytes)) {
        line.refuse(fmt::format("only a write or a send of up to {} bytes can be inline", kMostInlineBytes));
    }

    for (u64 round = 0; round < repeat; ++round) {
        step.local.clear();
        if (places.size() == 1 && places.front() != "auto") {
            Span piece = builder.span(line, places.front(), bytes, step, step.node);
            for (const i64 size : sizes) {
                piece.bytes = size;
                step.local.push_back(piece);
                piece.offset += size;
            }
        }
        for (std::size_t sge = step.local.size(); sge < sizes.size(); ++sge) {
            step.local.push_back(
                builder.span(line, places[sge % places.size()], sizes[sge], step, step.node));
        }
        if (has_remote) {
            step.remote = builder.span(line, remote, bytes, step, peer_of(step.node));
        }
        builder.add(line, step, with_receive);
    }
}

}  // namespace stormsim::script
