// SPDX-License-Identifier: LGPL-2.1-or-later

#include <dealnn/algebra/memory.h>
#include <dealnn/algebra/ranks.h>
#include <dealnn/algebra/shared_work.h>

#include <format>
#include <fstream>
#include <sys/resource.h>
#include <unistd.h>

namespace dealnn
{
double memory_limit()
{
  static const double of_machine = []
  {
    double least = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    std::ifstream groups("/proc/self/cgroup");
    std::string line;
    std::getline(groups, line);
    // Any group above ours may set a limit too.
    for (std::string group = line.starts_with("0::/") ? line.substr(3) + "/" : "/"; !group.empty();)
    {
      group.erase(group.rfind('/'));
      if (double bytes = 0; std::ifstream("/sys/fs/cgroup" + group + "/memory.max") >> bytes)
        least = std::min(least, bytes);
    }
    return least;
  }();
  double own = of_machine / n_ranks_on_machine();
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA})
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      own = std::min(own, static_cast<double>(limit.rlim_cur));
  return summed_over_ranks(own);
}

void require_memory(const double bytes, const std::string &what, const std::string &advice)
{
  if (const double limit = memory_limit(); bytes > limit)
    throw TooLarge(std::format("{} would need about {:.3g} GB of memory, past the limit of {:.3g} GB; {}",
                               what, bytes / 1e9, limit / 1e9, advice));
}
} // namespace dealnn
