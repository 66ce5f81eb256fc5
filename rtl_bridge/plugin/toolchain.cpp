#include "rtl_bridge/plugin/toolchain.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "models/io/process.h"
#include "models/io/scratch_folder.h"
#include "models/io/text.h"
#include "rtl_bridge/plugin/bundled.h"
#include "rtl_bridge/plugin/cache_file.h"
#include "rtl_bridge/plugin/port_list.h"

namespace stormsim {
namespace {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;

constexpr const char* kPrelude = "int stormsim_print(const char* format, ...);\n";
constexpr std::size_t kMostErrorBytes = 3000;

Arguments operator+(Arguments first, const Arguments& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

std::string compiler() {
    const char* chosen = std::getenv("STORMSIM_CXX");  // NOLINT(concurrency-mt-unsafe)
    return chosen != nullptr ? chosen : "c++";
}

/// Returns a tool's refusal of its input, but throws if the tool could not do its work.
JobResult run_tool(const std::string& program, Arguments arguments, const fs::path& directory) {
    JobResult result =
        run_to_end({.program = program, .arguments = std::move(arguments), .directory = directory});
    if (result.end != JobResult::End::Exited || result.code == Process::kNotStarted) {
        throw std::runtime_error(
            fmt::format("building RTL takes {}, which {}: {}", program,
                        result.code == Process::kNotStarted ? "did not start" : describe_end(result),
                        trimmed(result.err)));
    }
    return result;
}

std::string errors_in(const std::string& output, const char* mark) {
    const std::size_t first = output.find(mark);
    const std::size_t line = first == std::string::npos ? 0 : output.rfind('\n', first) + 1;
    return std::string(trimmed(std::string_view(output).substr(line, kMostErrorBytes)));
}

class Workshop {
  public:
    explicit Workshop(const Recipe& recipe)
        : recipe_(recipe),
          manifest_(recipe.manifest),
          directory_(manifest_.is_bundled() ? scratch_ / "rtl/design" : manifest_.directory) {
        if (manifest_.is_bundled()) {
            fs::create_directories(directory_);
            for (const RtlSource& source : manifest_.sources) {
                scratch_.write(directory_ / source.name, source.text);
            }
        }
    }

    JobResult run_verilator(const Arguments& first) {
        Arguments arguments = first;
        for (const LayoutPackage& package : recipe_.packages) {
            arguments.push_back(scratch_.write(package.name + ".sv", package.text));
        }
        arguments = arguments + recipe_.verilator_arguments;
        for (const RtlSource& source : manifest_.sources) {
            if (!is_foreign_code(source)) {
                arguments.push_back(source.name.find_first_of("-+") == 0 ? "./" + source.name : source.name);
            }
        }
        return run_tool("verilator", arguments + Arguments{"--prefix", "Vtop", "--Mdir", scratch_ / "model"},
                        directory_);
    }

    std::vector<std::string> build(const fs::path& runtime, const fs::path& library) {
        root_ = trimmed(run_tool("verilator", {"--getenv", "VERILATOR_ROOT"}, ".").out);
        const JobResult verilated = run_verilator({"--cc", "-Wno-fatal"});
        if (verilated.code != 0) {
            manifest_.refuse("Verilator refuses this RTL:\n" + errors_in(verilated.err, "%Error"));
        }
        if (verilated.err.find("%Warning") != std::string::npos) {
            fmt::print(stderr, "stormsim: note: Verilator warns of {}; `stormsim rtl lint` shows why\n",
                       manifest_.top);
        }
        note_what_verilator_read();
        for (const std::string& flag : manifest_.compiler_flags) {
            note_read(flag);  // It may be a library
        }

        Arguments link = {"-shared", "-Wl,--no-undefined", "-o", fs::absolute(library), compile_model()};
        for (const RtlSource& source : manifest_.sources) {
            if (is_foreign_code(source)) {
                link.push_back(compile_foreign(source));
            }
        }
        link = link + runtime_objects(runtime) + manifest_.compiler_flags + Arguments{"-pthread"};
        if (recipe_.variant.waves) {
            link.emplace_back("-lz");
            if (fs::exists(root_ / "include/fstcpp")) {  // The FST writer of later Verilators
                link.emplace_back("-llz4");
            }
        }
        run_compiler(link, "undefined reference");
        return {read_.begin(), read_.end()};
    }

  private:
    /// The lines that start with S end in a path in quotes.
    void note_what_verilator_read() {
        std::istringstream lines(scratch_.read("model/Vtop__verFiles.dat"));
        for (std::string line; std::getline(lines, line);) {
            if (line.starts_with("S ")) {
                line.pop_back();
                note_read(line.substr(line.rfind('"') + 1));
            }
        }
    }

    /// As it was named, since `..` after a symbolic link cannot be taken out.
    void note_read(const std::string& name) {
        std::error_code absent;
        const bool listed = std::ranges::any_of(manifest_.sources, [&](const RtlSource& source) {
            return fs::equivalent(directory_ / name, directory_ / source.name, absent);
        });
        const bool ours =
            name.starts_with((scratch_ / "").string()) || name.starts_with((root_ / "include/").string());
        if (!listed && !ours && !fs::path(name).filename().string().starts_with("verilator_bin") &&
            fs::is_regular_file(directory_ / name, absent)) {
            read_.insert(name);
        }
    }

    [[nodiscard]] Arguments common_flags() const {
        return {"-c",
                "-w",
                "-fPIC",
                "-fvisibility=hidden",
                "-std=gnu++17",
                "-DVL_TIME_CONTEXT",
                "-DVL_USER_FINISH",
                "-DVL_USER_STOP",
                "-DVL_USER_FATAL",
                "-DVL_PRINTF=stormsim_print",
                "-I" + (root_ / "include").string(),
                "-I" + (root_ / "include/vltstd").string()};
    }

    /// `mark` starts the errors that are the design's fault.
    void run_compiler(const Arguments& arguments, const char* mark = nullptr) const {
        const JobResult result = run_tool(compiler(), arguments, directory_);
        if (result.code != 0 && mark != nullptr && result.err.find(mark) != std::string::npos) {
            manifest_.refuse("its C++ does not build:\n" + errors_in(result.err, mark));
        }
        if (result.code != 0) {
            throw std::runtime_error(fmt::format("{} cannot build the plug-in for {}:\n{}", compiler(),
                                                 manifest_.name, errors_in(result.err, "error")));
        }
    }

    std::string compile(const fs::path& source, const Arguments& flags, const char* mark = nullptr) {
        const fs::path object = scratch_ / fmt::format("{}.o", objects_++);
        run_compiler(common_flags() + flags +
                         Arguments{"-include", scratch_.write("prelude.h", kPrelude),
                                   "-I" + (scratch_ / "model").string(), source, "-o", object},
                     mark);
        return object;
    }

    /// As one file, which compiles fastest.
    std::string compile_model() {
        std::set<std::string> parts;
        for (const fs::directory_entry& entry : fs::directory_iterator(scratch_ / "model")) {
            if (entry.path().extension() == ".cpp") {
                parts.insert(fmt::format("#include \"{}\"\n", entry.path().filename().string()));
            }
        }
        scratch_.write("abi.h", std::string(bundled_text("plugin/abi.h")));
        scratch_.write("ports.inc", port_list(scratch_.read("model/Vtop.h")));
        return compile(scratch_.write("plugin.cpp", fmt::format("{}{}", fmt::join(parts, ""),
                                                                bundled_text("plugin/glue.cpp.in"))),
                       recipe_.compiler_arguments);
    }

    std::string compile_foreign(const RtlSource& source) {
        Arguments flags = recipe_.compiler_arguments + Arguments{"-MMD", "-MF", scratch_ / "headers"};
        for (const std::string& folder : include_path(manifest_)) {
            flags.push_back("-I" + folder);
        }
        std::string object = compile("." / fs::path(source.name), flags, "error");
        std::istringstream words(scratch_.read("headers"));
        for (std::string word, name; words >> word;) {
            const bool has_space = word.size() > 1 && word.ends_with('\\');
            name += has_space ? word.substr(0, word.size() - 1) + ' ' : word;
            if (!has_space) {
                note_read(std::exchange(name, {}));
            }
        }
        return object;
    }

    /// Verilator's makefile names the parts of its library that the design needs.
    Arguments runtime_objects(const fs::path& folder) {
        const std::string makefile = scratch_.read("model/Vtop_classes.mk");
        std::istringstream words(makefile.substr(makefile.find("VM_GLOBAL_FAST")));
        const std::string flags =
            fmt::format("{} {}{}", compiler(), fmt::join(common_flags(), " "), kPrelude);
        Arguments objects;
        for (std::string word; words >> word;) {
            if (word.starts_with("verilated")) {
                const fs::path object =
                    fs::absolute(folder) / fmt::format("{}-{:.16}.o", word, sha256(flags));
                if (const MakerLock lock(object); !fs::exists(object)) {
                    publish(compile(root_ / "include" / (word + ".cpp"), {"-O1"}), object);
                }
                objects.push_back(object);
            }
        }
        return objects;
    }

    const Recipe& recipe_;
    const Manifest& manifest_;
    ScratchFolder scratch_;
    fs::path directory_;
    fs::path root_;
    std::set<std::string> read_;
    u32 objects_ = 0;
};

}  // namespace

std::vector<std::string> build_plugin(const Recipe& recipe, const fs::path& runtime,
                                      const fs::path& library) {
    return Workshop(recipe).build(runtime, library);
}

std::string lint(const Recipe& recipe) {
    const JobResult result = Workshop(recipe).run_verilator({"--lint-only", "-Wall"});
    return result.code == 0 ? "" : result.err;
}

}  // namespace stormsim
