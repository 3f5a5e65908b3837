// The entry points that make, describe and destroy communicators.
#include <atomic>
#include <cstring>

#include "emulator/collectives/boundary.h"

namespace npuport::collectives {
namespace {

/// The start of an HcclCommConfig. The rest tunes a network that we do not have.
struct Configuration {
  char preamble[32];
  char name[128];
};

/// torch_npu uses the fields of a configuration that are numbered below this. The name is number 2.
constexpr uint32_t understood_fields = 3;

}  // namespace

NPUPORT_CANN_API Result HcclGetRootInfo(Invitation* root_info) {
  return answer([&] {
    Invitation& result = runtime::required(root_info);
    result = invite();
  });
}

NPUPORT_CANN_API Result HcclCommInitRootInfoConfig(uint32_t size, const Invitation* root_info,
                                                   uint32_t rank, const Configuration* config,
                                                   void** communicator) {
  return answer([&] {
    void*& result = runtime::required(communicator);
    Invitation invitation = runtime::required(root_info);
    invitation.address[sizeof invitation.address - 1] = '\0';
    require(rank < size, "The rank is not in the group.");
    std::string name = config != nullptr && config->name[0] != '\0'
                           ? std::string(config->name, strnlen(config->name, 127))
                           : c10::str(invitation.address, "_", invitation.port);
    const auto made = std::make_shared<Communicator>(invitation, rank, size, std::move(name));
    runtime::list_group(made->name(), made);
    result = runtime::handles<Communicator>().add(made);
  });
}

NPUPORT_CANN_API Result HcclCommInitRootInfo(uint32_t size, const Invitation* root_info,
                                             uint32_t rank, void** communicator) {
  return HcclCommInitRootInfoConfig(size, root_info, rank, nullptr, communicator);
}

NPUPORT_CANN_API Result HcclCommInitAll(uint32_t /*count*/, int32_t* /*devices*/, void** /*all*/) {
  return answer([] { runtime::not_emulated("A communicator of several devices in one process"); });
}

NPUPORT_CANN_API Result HcclCommDestroy(void* communicator) {
  return answer([&] { runtime::handles<Communicator>().remove(communicator); });
}

NPUPORT_CANN_API Result HcclGetCommName(void* communicator, char* name) {
  return answer([&] {
    const std::string own = find_communicator(communicator)->name();
    std::memcpy(&runtime::required(name), own.c_str(), own.size() + 1);
  });
}

NPUPORT_CANN_API Result HcclGetRankId(void* communicator, uint32_t* rank) {
  return answer([&] { runtime::required(rank) = find_communicator(communicator)->rank(); });
}

NPUPORT_CANN_API Result HcclGetRankSize(void* communicator, uint32_t* size) {
  return answer([&] { runtime::required(size) = find_communicator(communicator)->size(); });
}

/// A failure goes to whoever waits for the call. Told of it, the watchdog would end the process.
NPUPORT_CANN_API Result HcclGetCommAsyncError(void* communicator, Result* error) {
  return answer([&] {
    find_communicator(communicator);
    runtime::required(error) = Result::ok;
  });
}

NPUPORT_CANN_API uint32_t HcclGetCommConfigCapability() { return understood_fields; }

/// The one setting asks for a fixed order of reduction, which Gloo always has.
NPUPORT_CANN_API Result HcclSetConfig(int32_t /*setting*/, int32_t /*value*/) { return Result::ok; }

}  // namespace npuport::collectives
