#include "testbenches/cli/command_line.h"
#include "testbenches/page/page.h"

namespace stormsim {

void add_report_commands(CommandLine& line) {
    auto& folders = line.keep<std::vector<std::string>>();
    auto& output = line.keep<OutputRequest>();
    CLI::App& command = line.add_command("report", "Draw runs, sweeps or a regression as one HTML file",
                                         [&folders, &output] { return write_report_page(folders, output); });
    command.add_option("DIR", folders, "A folder that -o made; several are compared")
        ->required()
        ->type_name("");
    line.add_output(command, output);
    command.get_option("--output")
        ->type_name("PATH")
        ->description("A folder for report.html, or a name that ends in .html; the first DIR by default");
    command.get_option("--force")->description("Replace a file that is not an earlier report");
}

}  // namespace stormsim
