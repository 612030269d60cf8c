#include "tools/oshrun/options.hpp"
#include <algorithm>
#include <cstdlib>
#include <map>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.hpp"
#include "base/text.hpp"

namespace isomer::oshrun {
namespace {

template <class Enum>
Enum choose(std::string_view option, const std::string& value, std::string_view valid,
            const std::map<std::string, Enum>& choices) {
    const auto choice = choices.find(lowercase(trimmed(value)));
    if (choice == choices.end()) fail("{} {} is not valid: use {}", option, quote(value), valid);
    return choice->second;
}

void set_pes(Options& options, const std::string& value) {
    options.pes = parse_pe_count(value);
    if (!options.pes) {
        fail("-n {} is not valid: use a number of PEs from 1 to {}", quote(value), most_pes);
    }
}

void add_export(Options& options, const std::string& value) {
    const std::string name = value.substr(0, value.find('='));
    const auto in_names = [](unsigned char letter) {
        return std::isalnum(letter) || letter == '_';
    };
    if (name.empty() || !std::ranges::all_of(name, in_names)) {
        fail("-x {} is not valid: use NAME or NAME=VALUE", quote(value));
    }
    if (name == value && std::getenv(name.c_str()) == nullptr) {
        fail("-x {0}: that variable is not set: set it, or use -x {0}=VALUE", name);
    }
    options.exports.push_back(value);
}

void set_binding(Options& options, const std::string& value) {
    using enum BindTo;
    options.bind_to =
        choose<BindTo>("--bind-to", value, "share, hwthread, core, numa, package or none",
                       {{"share", share},
                        {"hwthread", hwthread},
                        {"core", core},
                        {"numa", numa},
                        {"package", package},
                        {"socket", package},
                        {"none", none}});
}

void set_mapping(Options& options, const std::string& value) {
    options.map_by = choose<MapBy>("--map-by", value, "slot or node",
                                   {{"slot", MapBy::slot}, {"node", MapBy::node}});
}

void set_timeout(Options& options, const std::string& value) {
    options.timeout = parse_duration(value);
    if (!options.timeout) {
        fail("--timeout {} is not valid: use a time such as 30, 500ms or 2m", quote(value));
    }
    if (options.timeout->count() == 0) options.timeout.reset();
}

void set_profile(Options& options, const std::string& value) {
    if (value.empty()) fail("--profile \"\" is not valid: name a folder");
    options.profile = std::filesystem::absolute(value);
}

void declare(CLI::App& app, Options& options) {
    const auto valued = [&](const char* names, const char* value, const char* help, auto apply) {
        app.add_option(names)->description(help)->type_name(value)->take_all()->each(
            [&options, apply](const std::string& text) { apply(options, text); });
    };
    valued("-n,--np", "N", "Number of PEs (default: one per core, or per slot)", set_pes);
    valued("-x", "NAME[=VALUE]", "Give every PE this environment variable", add_export);
    valued("--bind-to", "WHAT", "share (default), hwthread, core, numa, package or none",
           set_binding);
    app.add_flag("--report-bindings", options.report_bindings, "Print each PE's CPUs");
    app.add_flag("--tag-output", options.tag_output, "Start each output line with its PE");
    valued("--timeout", "TIME", "End the job after 30, 500ms, 2m..., with status 124", set_timeout);
    app.add_flag("--check", options.check, "Explain misuse of the API and deadlocks");
    app.add_flag("--shake{on}")
        ->description("Expose a missing fence or quiet; --shake=SEED repeats a run")
        ->take_last()
        ->each([&](const std::string& seed) { options.shake = seed; });
    valued("--profile", "DIR", "Write a profile and a trace into this folder", set_profile);
    valued("-H,--host,--hosts", "A:N,B:N", "Hosts, and the slots of each",
           [](Options& into, const std::string& list) { add_host_list(into.hosts, list); });
    valued("--hostfile,--machinefile", "FILE", "Hosts, as lines of \"name slots=N\"",
           [](Options& into, const std::string& file) { add_host_file(into.hosts, file); });
    valued("--map-by", "HOW", "slot (fill each host; default) or node (round robin)", set_mapping);
    valued("--launcher", "NAME", "prterun, mpirun, srun, a path to one, or local",
           [](Options& into, const std::string& name) { into.launcher = name; });
    valued("--launcher-arg", "WORD", "Add this word to the launcher's options",
           [](Options& into, const std::string& word) { into.launcher_arguments.push_back(word); });
    app.add_flag("--dry-run", options.dry_run, "Show the command instead of running it");
    app.add_flag("--oversubscribe")->description("Accepted, and never needed");
    app.add_flag("--allow-run-as-root")->description("Accepted, and never needed");
    app.set_version_flag("-V,--version", "oshrun (Isomer) " ISOMER_VERSION);
}

// What to do instead of an option of Open MPI, Hydra or Slurm, or else the nearest of ours.
std::string advice_for(const std::string& name, const CLI::App& app) {
    static const std::vector<std::pair<Words, const char*>> foreign = {
        {{"mca", "gmca", "omca", "prtemca", "pmixmca"},
         "Isomer's settings are SHMEM_* variables, given with -x NAME=VALUE"},
        {{"env", "genv", "envlist", "genvlist", "export"}, "use -x NAME=VALUE"},
        {{"N", "ppn", "npernode", "pernode", "perhost", "ntasks-per-node"},
         "give each host's slots, as in --host a:4,b:4"},
        {{"f"}, "use --hostfile"},
        {{"c", "ntasks"}, "use -n"},
        {{"l", "label", "prepend-rank"}, "use --tag-output"},
        {{"wd", "wdir", "chdir"}, "PEs start in the current folder"},
        {{"cpu-set", "cpu-list"}, "start oshrun under taskset"},
    };
    for (const auto& [names, advice] : foreign) {
        if (std::ranges::find(names, name) != names.end()) return advice;
    }
    for (const CLI::Option* option : app.get_options()) {
        for (const std::string& ours : option->get_lnames()) {
            if (edit_distance(lowercase(name), ours) <= std::min<std::size_t>(2, ours.size() / 3)) {
                return fmt::format("did you mean --{}?", ours);
            }
        }
    }
    return "oshrun --help lists the options";
}

// Splits off the program and its arguments, and respells the rest for CLI11: launchers take long
// options with one dash (-np, -host), and CLI11 would read those as clusters of short ones.
Words take_own_options(const Words& arguments, const CLI::App& app, Words& command) {
    Words own;
    auto word = arguments.begin();
    while (word != arguments.end() && word->starts_with('-')) {
        const std::string& typed = *word++;
        if (typed == "--") break;
        std::string name = typed.substr(typed.starts_with("--") ? 2 : 1);
        std::optional<std::string> value;
        if (const auto equals = name.find('='); equals != std::string::npos) {
            value = name.substr(equals + 1);
            name.resize(equals);
        } else if (name.starts_with('n') && parse_unsigned(name.substr(1))) {
            value = name.substr(1);
            name = "n";
        }
        const std::string spelling = (name.size() == 1 ? "-" : "--") + name;
        const CLI::Option* option = name.empty() ? nullptr : app.get_option_no_throw(spelling);
        if (option == nullptr) fail("unknown option {}: {}", quote(typed), advice_for(name, app));
        if (option->get_items_expected_max() == 0) {
            if (value && name != "shake") fail("{} takes no value", spelling);
            own.push_back(value ? spelling + "=" + *value : spelling);
            continue;
        }
        if (!value && word == arguments.end()) {
            fail("{0} needs a value: use {0} {1}", spelling, option->get_type_name());
        }
        append(own, {spelling, value ? *value : *word++});
    }
    command.assign(word, arguments.end());
    return own;
}

void check_command(const Words& command) {
    if (command.empty()) fail("no program to run: use oshrun -n N PROGRAM [ARGUMENT...]");
    const auto starts_another = [](const std::string& word, const std::string& next) {
        return word == ":" && (next == "-n" || next == "-np");
    };
    if (std::ranges::adjacent_find(command, starts_another) != command.end()) {
        fail("\": -n\" would start a second program: all the PEs of a job must run the same one");
    }
}

}  // namespace

std::optional<Options> parse_options(const Words& arguments) {
    Options options;
    CLI::App app("Runs an OpenSHMEM program: oshrun -n 4 ./program [ARGUMENT...]", "oshrun");
    app.get_formatter()->label("OPTIONS", "OPTION...] PROGRAM [ARGUMENT...");
    declare(app, options);
    Words own = take_own_options(arguments, app, options.command);
    std::ranges::reverse(own);  // CLI11 consumes from the back.
    try {
        app.parse(own);
    } catch (const CLI::CallForHelp&) {
        print_output(app.help());
        return {};
    } catch (const CLI::CallForVersion&) {
        print_output(app.version() + "\n");
        return {};
    }
    check_command(options.command);
    return options;
}

}  // namespace isomer::oshrun
