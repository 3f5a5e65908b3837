#include "emulator/collectives/local_ranks.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <string>

#include "emulator/collectives/network.h"

namespace npuport::collectives {
namespace {

namespace fs = std::filesystem;

/// A process holds the lock of its file for as long as it lives.
bool is_held(const fs::path& file) {
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool held = flock(descriptor, LOCK_SH | LOCK_NB) != 0;
  close(descriptor);
  return held;
}

/// The folder in which this process has signed in; empty outside a run.
fs::path sign_in() {
  const fs::path records = variable("NPUPORT_RECORDS");
  if (records.empty()) return {};
  fs::path folder = records / ("children-of-" + std::to_string(getppid()));
  std::error_code ignored;
  fs::create_directory(folder, ignored);
  // Those that are dead already belong to an earlier job.
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (!is_held(entry.path())) fs::remove(entry.path(), ignored);
  }
  // It is locked before it appears, or a local rank could take it for dead.
  const std::string name = std::to_string(getpid());
  flock(open((records / name).c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600), LOCK_EX);
  fs::rename(records / name, folder / name, ignored);
  return folder;
}

const fs::path local_rank_folder = sign_in();

}  // namespace

std::optional<int> too_few_local_ranks(int ranks) {
  int started = 0;
  int alive = 0;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(local_rank_folder, ignored)) {
    ++started;
    alive += is_held(entry.path()) ? 1 : 0;
  }
  return started >= ranks && alive < ranks ? std::optional(alive) : std::nullopt;
}

}  // namespace npuport::collectives
