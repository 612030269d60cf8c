#include "tools/oshrun/hand_off/translation.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/error.hpp"
#include "tools/oshrun/hand_off/starter.hpp"

namespace isomer::oshrun {
namespace {

// Far below Linux's limit on one word, and still more than anybody reads.
constexpr std::size_t longest_host_list = 4096;

// In the order of BindTo. No launcher has our even share, and Open MPI's default of one core would
// starve a PE's threads.
constexpr std::array open_mpi_bindings = {"none", "hwthread", "core", "numa", "package", "none"};
constexpr std::array slurm_bindings = {"", "threads", "cores", "ldoms", "sockets", "none"};

// Open MPI and PRRTE read these words even among the program's arguments, and srun the colon.
bool launcher_would_take(const std::string& word) {
    return word.empty() || word == ":" || (word.starts_with('-') && word.ends_with("mca"));
}

class Translation {
public:
    Translation(const Job& job, const Launcher& launcher)
        : options_(job.options),
          environment_(job.environment),
          allocation_(job.allocation),
          placement_(job.placement),
          carries_streams_(job.carried != Carried::nothing),
          needs_tags_(needs_tags(job)),
          dialect_(launcher.dialect),
          command_{{launcher.path}},
          placed_by_hand_(has_launcher_option(
              dialect_ == Dialect::slurm
                  ? "distribution m nodes N nodelist w ntasks-per-node"
                  : "map-by rank-by rankfile rf N npernode pernode npersocket bynode byslot")),
          we_bind_(!placement_.hosts.empty() && !placed_by_hand_ &&
                   (options_.binding.bind_to || options_.binding.is_mapped())) {
        if (!allocation_) return;
        for (const Host& host : allocation_->hosts) allocated_[host.name] = host.slots;
    }

    LauncherCommand finish() && {
        refuse_conflicts();
        dialect_ == Dialect::slurm ? add_slurm_options() : add_open_mpi_options();
        add(program());
        return std::move(command_);
    }

private:
    using Dialect = Launcher::Dialect;

    void add(const Words& words) { append(command_.words, words); }

    bool has_launcher_option(std::string_view names) const {
        return oshrun::has_launcher_option(options_, names);
    }

    void refuse_conflicts() const {
        if (options_.binding.is_mapped() && placement_.hosts.empty()) {
            fail("--map-by needs to know the hosts: give --host, or run in an allocation");
        }
        // srun takes the last of its options, and Open MPI refuses two.
        if (placed_by_hand_ && (options_.binding.is_mapped() ||
                                (options_.map_by == MapBy::node && dialect_ != Dialect::slurm))) {
            fail("--launcher-arg places the PEs: leave out oshrun's --map-by or --rankfile");
        }
        if (options_.binding.bind_to && has_launcher_option("bind-to")) {
            fail("--launcher-arg binds the PEs: leave out oshrun's --bind-to");
        }
    }

    // What the launcher is to bind to, as an index into its names.
    std::size_t launcher_binding() const {
        return static_cast<std::size_t>(
            we_bind_ ? BindTo::none : options_.binding.bind_to.value_or(BindTo::share));
    }

    std::string reader() const {
        const int pe = options_.reader.value_or(0);
        return pe < 0 ? "none" : std::to_string(pe);
    }

    void add_pe_count() {
        const auto pes = placement_.hosts.empty() ? options_.pes() : placement_.pes();
        if (pes) add({"-n", std::to_string(*pes)});
    }

    std::string as_host_file(const Words& lines) {
        command_.host_file = join(lines, '\n') + '\n';
        return fmt::format("/dev/fd/{}", LauncherCommand::host_file_descriptor);
    }

    // In such a list, launchers know this host only by its own name.
    Words host_of_each_pe() const {
        Words names;
        for (const Host& host : placement_.hosts) {
            const bool renamed = is_this_host(host) && !allocated_.contains(host.name);
            names.push_back(renamed ? this_host_name() : host.name);
        }
        Words lines;
        for (const int host : placement_.host_of_pe) lines.push_back(names[host]);
        return lines;
    }

    bool exceeds_allocation() const {
        return !allocated_.empty() && std::ranges::any_of(placement_.hosts, [&](const Host& host) {
            return !allocated_.contains(host.name) || host.slots > allocated_.at(host.name);
        });
    }

    void add_open_mpi_placement() {
        const std::vector<Host>& hosts = placement_.hosts;
        std::string mapping = options_.map_by == MapBy::node ? "node" : "slot";
        if (hosts.empty()) {
            mapping += ":OVERSUBSCRIBE";
        } else if (const bool reorders = dialect_ == Dialect::open_mpi_4 &&  // Its own host first.
                                         std::any_of(hosts.begin() + 1, hosts.end(), is_this_host);
                   reorders || exceeds_allocation() || !options_.binding.ranks.empty()) {
            // With any other mapping, OVERSUBSCRIBE lets PRRTE deal past a host's last slot.
            add({"--hostfile", as_host_file(host_of_each_pe())});
            mapping = "seq:OVERSUBSCRIBE";
        } else {
            Words entries;
            Words lines;
            for (const Host& host : hosts) {
                entries.push_back(fmt::format("{}:{}", host.name, host.slots));
                lines.push_back(fmt::format("{} slots={}", host.name, host.slots));
            }
            const std::string list = join(entries, ',');
            add(list.size() > longest_host_list ? Words{"--hostfile", as_host_file(lines)}
                                                : Words{"--host", list});
        }
        if (!placed_by_hand_) add({"--map-by", mapping});
    }

    void add_open_mpi_options() {
        const bool prrte = dialect_ == Dialect::prrte;
        add_pe_count();
        if (geteuid() == 0) add({"--allow-run-as-root"});
        add_open_mpi_placement();
        if (options_.binding.bind_to || !(placed_by_hand_ || has_launcher_option("bind-to"))) {
            std::string binding = open_mpi_bindings.at(launcher_binding());
            if (!prrte && binding == "package") binding = "socket";
            add({"--bind-to", binding == "none" ? binding : binding + ":overload-allowed"});
        }
        if (options_.reader || carries_streams_)
            add({"--stdin", carries_streams_ ? "none" : reader()});
        // They would cut a name at its first dot, and so take worker.1 and worker.2 for one host.
        if (std::ranges::any_of(placement_.hosts, [](const Host& host) {
                return host.name.find('.') != std::string::npos;
            })) {
            add(prrte ? Words{"--prtemca", "prte_keep_fqdn_hostnames", "1"}
                      : Words{"--mca", "orte_keep_fqdn_hostnames", "1"});
        }
        // Unless it is raw, PRRTE joins one PE's unfinished line to another's.
        if (needs_tags_) add(prrte ? Words{"--output", "tag:raw"} : Words{"--tag-output"});
        for (const auto& [name, value] : options_.mca) add({"--mca", name, value});
        for (const std::string& name : environment_.exported) add({"-x", name});
        for (const std::string& entry : to_entries(environment_.assigned)) add({"-x", entry});
        // PRRTE would leave its own libraries first on the other hosts only, and PEs there would
        // load another UCX or libfabric than those here.
        if (prrte && !environment_.merged().contains("LD_LIBRARY_PATH")) {
            add({"-x", "LD_LIBRARY_PATH="});
        }
        add(options_.launcher_arguments);
    }

    // srun would take the number of hosts from the allocation, and refuse more PEs than CPUs.
    void add_slurm_placement() {
        const std::vector<int> cpus = allocation_ ? allocation_->cpus : std::vector<int>{};
        const bool slurm_places = options_.hosts.empty() && !options_.pes_per_host && !we_bind_ &&
                                  (!allocation_ || allocation_->by_slurm);
        bool crowded = false;
        if (slurm_places) {
            if (options_.pes()) add_pe_count();
            if (allocation_ && options_.pes() && *options_.pes() < std::ssize(allocation_->hosts)) {
                add({fmt::format("--nodes={}", *options_.pes())});
            }
            if (options_.map_by == MapBy::node) add({"--distribution=cyclic"});
            crowded = !cpus.empty() && options_.pes() > std::reduce(cpus.begin(), cpus.end(), 0L);
        } else {
            Words names = host_of_each_pe();
            // An arbitrary list gives the number of nodes, which Slurm refuses to be told again.
            const bool arbitrary = !has_launcher_option("distribution m");
            if (!arbitrary) {
                std::ranges::sort(names);
                names.erase(std::unique(names.begin(), names.end()), names.end());
            }
            const std::string list = join(names, ',');
            add_pe_count();
            add({arbitrary ? "--distribution=arbitrary" : fmt::format("--nodes={}", names.size()),
                 "--nodelist=" + (list.size() > longest_host_list ? as_host_file(names) : list)});
            crowded = !cpus.empty() &&
                      std::ranges::max(slots_of(placement_.hosts)) > std::ranges::min(cpus);
        }
        if (crowded) add({"--overcommit"});
    }

    void add_slurm_options() {
        add_slurm_placement();
        add({"--mpi=pmix", "--kill-on-bad-exit=1", "--export=ALL", "--input=" + reader()});
        // "none" still keeps a PE to the job's CPUs.
        const std::string binding = slurm_bindings.at(launcher_binding());
        if (!binding.empty()) add({"--cpu-bind=" + binding});
        if (needs_tags_) add({"--label"});
        add(options_.launcher_arguments);
        // Unlike --export, env takes values with commas.
        if (!environment_.assigned.empty()) add({"env"});
        add(to_entries(environment_.assigned));
    }

    Words program() const {
        Words command = options_.programs[0].command;
        if (carries_streams_ || we_bind_ || options_.report_bindings ||
            options_.programs.size() > 1 || std::ranges::any_of(command, launcher_would_take) ||
            command[0].find('=') != std::string::npos) {  // env would take it for a variable.
            return starter_command(options_, we_bind_ ? placement_ : Placement{});
        }
        // Launchers find a bare name in the current folder, which env does not.
        if (find_programs(command[0]).empty() && is_executable(command[0])) {
            command[0].insert(0, "./");
        }
        return command;
    }

    const Options& options_;
    const JobEnvironment& environment_;
    const std::optional<Allocation>& allocation_;
    const Placement& placement_;
    bool carries_streams_;
    bool needs_tags_;
    Dialect dialect_;
    LauncherCommand command_;
    bool placed_by_hand_;  // With --launcher-arg, so that `placement_` may not hold.
    bool we_bind_;
    std::map<std::string, int> allocated_;  // The slots of each host.
};

}  // namespace

bool has_launcher_option(const Options& options, std::string_view names) {
    return std::ranges::any_of(options.launcher_arguments, [&](const std::string& word) {
        const std::string name = word.substr(0, word.find('='));
        return std::ranges::any_of(split(names, " "), [&](const std::string& known) {
            return name == "-" + known || name == "--" + known;
        });
    });
}

LauncherCommand translate(const Job& job, const Launcher& launcher) {
    return Translation(job, launcher).finish();
}

}  // namespace isomer::oshrun
