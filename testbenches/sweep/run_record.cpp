#include "testbenches/sweep/run_record.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "testbenches/report/json_text.h"

namespace stormsim {
namespace {

/// Takes a result apart as it is parsed, which is several times faster than building it first.
class RecordReader final : public Json::json_sax_t {
  public:
    bool null() override { return true; }
    bool boolean(bool value) override { return add(value ? "true" : "false"); }
    bool number_integer(number_integer_t value) override { return add(std::to_string(value)); }
    bool number_unsigned(number_unsigned_t value) override { return add(std::to_string(value)); }
    bool number_float(number_float_t /*value*/, const string_t& text) override { return add(text); }
    bool binary(binary_t& /*value*/) override { return false; }

    bool string(string_t& text) override {
        if (key_ == "status") {
            status_ = text;
        } else if (key_ == "warnings") {
            record_.warnings.push_back(text);
        } else if (key_ == "failures" || (key_ == "waiting" && !std::exchange(has_cause_of_hang_, true))) {
            record_.reason += (record_.reason.empty() ? "" : "; ") + text;
        } else {
            add(text, /*is_text=*/true);
        }
        return true;
    }

    bool start_object(std::size_t /*size*/) override {
        if (in_nodes_ && prefixes_.size() == 1) {
            key_ = "nodes." + std::to_string(nodes_++);
        }
        prefixes_.push_back(prefixes_.empty() ? "" : key_ + '.');
        return true;
    }
    bool key(string_t& name) override {
        key_ = prefixes_.back() + name;
        return true;
    }
    bool end_object() override {
        prefixes_.pop_back();
        return true;
    }
    bool start_array(std::size_t /*size*/) override {
        if (key_ == "nodes" && !in_nodes_) {
            in_nodes_ = true;
        } else {
            ++other_arrays_;
        }
        return true;
    }
    bool end_array() override {
        if (other_arrays_ > 0) {
            --other_arrays_;
        } else {
            in_nodes_ = false;
        }
        return true;
    }
    bool parse_error(std::size_t /*place*/, const std::string& /*token*/,
                     const Json::exception& /*error*/) override {
        return false;
    }

    std::optional<RunRecord> take() {
        for (const Verdict verdict : {Verdict::Pass, Verdict::Fail, Verdict::Hang, Verdict::Error}) {
            if (status_ == name_of(verdict)) {
                record_.verdict = verdict;
                return std::move(record_);
            }
        }
        return std::nullopt;
    }

  private:
    bool add(std::string text, bool is_text = false) {
        if (other_arrays_ == 0) {
            record_.keys.push_back(key_);
            record_.cells.push_back({std::move(text), is_text});
        }
        return true;
    }

    RunRecord record_;
    std::string status_;
    std::string key_;
    std::vector<std::string> prefixes_;
    bool in_nodes_ = false;
    u32 nodes_ = 0;
    u32 other_arrays_ = 0;
    bool has_cause_of_hang_ = false;
};

/// The message of an InputError, without the notes before it and the places after it.
std::string refusal_in(const std::string& err) {
    constexpr std::string_view kStart = "\nstormsim: ";
    const std::string lines = '\n' + err;
    const std::size_t at = lines.rfind(kStart);
    const std::string message = at == std::string::npos ? err : lines.substr(at + kStart.size());
    return message.substr(0, message.find('\n'));
}

}  // namespace

std::optional<RunRecord> RunRecord::parse(std::string_view result_json) {
    RecordReader reader;
    return Json::sax_parse(result_json.begin(), result_json.end(), &reader) ? reader.take() : std::nullopt;
}

const RunRecord::Cell* RunRecord::find(std::string_view key) const {
    const auto found = std::find(keys.begin(), keys.end(), key);
    return found == keys.end() ? nullptr : &cells[found - keys.begin()];
}

std::pair<std::string, RunRecord> result_of_job(const JobResult& job) {
    const bool exited = job.end == JobResult::End::Exited;
    if (auto record = RunRecord::parse(job.out); exited && record && raw(record->verdict) == job.code) {
        return {job.out, std::move(*record)};
    }
    const std::string json =
        error_json(exited && job.code == kBadInput ? std::string(RunRecord::kInvalid) + refusal_in(job.err)
                                                   : describe_end(job));
    return {json, RunRecord::parse(json).value()};
}

}  // namespace stormsim
