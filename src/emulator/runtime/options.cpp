// Settings that tune a card's speed or its diagnostics. None changes what the emulator computes,
// so each is accepted, and kept where torch_npu reads it back.
#include "emulator/runtime/options.h"

#include <atomic>
#include <map>

#include "chips/traits.h"
#include "emulator/runtime/boundary.h"
#include "emulator/runtime/stream.h"

namespace npuport::runtime {
namespace {

template <class Value>
class Options {
 public:
  void set(int32_t option, Value value) {
    const std::lock_guard lock(mutex_);
    values_[option] = std::move(value);
  }

  Value get(int32_t option, const Value& otherwise) {
    const std::lock_guard lock(mutex_);
    const auto found = values_.find(option);
    return found != values_.end() ? found->second : otherwise;
  }

 private:
  std::mutex mutex_;
  std::map<int32_t, Value> values_;
};

// torch_npu reads the default of one option only: whether operators are compiled just in time.
std::string compile_option(int32_t option) {
  const bool compiles = chips::has_trait(chip(), "jit_compile");
  return immortal<Options<std::string>>().get(option, compiles ? "enable" : "disable");
}

constexpr int32_t jit_compile_option = 10;  // ACL_OP_JIT_COMPILE

/// A copy of that option, as every operator asks for it.
std::atomic<bool>& jit_compile() {
  static std::atomic<bool> is_on = compile_option(jit_compile_option) == "enable";
  return is_on;
}

Status check_stream(void* stream) {
  return guarded([&] { find_stream(stream); });
}

}  // namespace

bool compiles_just_in_time() { return jit_compile(); }

NPUPORT_CANN_API Status aclSetCompileopt(int32_t option, const char* value) {
  return guarded([&] {
    immortal<Options<std::string>>().set(option, &required(value));
    jit_compile() = compile_option(jit_compile_option) == "enable";
  });
}

NPUPORT_CANN_API size_t aclGetCompileoptSize(int32_t option) {
  return compile_option(option).size() + 1;
}

NPUPORT_CANN_API Status aclGetCompileopt(int32_t option, char* value, size_t room) {
  return guarded([&] {
    const std::string text = compile_option(option);
    if (text.size() >= room) throw Error(Status::invalid_argument, "The option does not fit.");
    value[text.copy(&required(value), text.size())] = '\0';
  });
}

NPUPORT_CANN_API Status aclrtSetSysParamOpt(int32_t option, int64_t value) {
  return guarded([&] { immortal<Options<int64_t>>().set(option, value); });
}

NPUPORT_CANN_API Status aclrtCtxSetSysParamOpt(int32_t option, int64_t value) {
  return aclrtSetSysParamOpt(option, value);
}

NPUPORT_CANN_API Status aclrtGetSysParamOpt(int32_t option, int64_t* value) {
  return guarded([&] { required(value) = immortal<Options<int64_t>>().get(option, 0); });
}

NPUPORT_CANN_API Status aclrtSetDeviceSatMode(int32_t /*mode*/) { return Status::ok; }
NPUPORT_CANN_API Status aclrtSetOpExecuteTimeOut(uint32_t /*seconds*/) { return Status::ok; }
NPUPORT_CANN_API Status aclrtSetOpWaitTimeout(uint32_t /*seconds*/) { return Status::ok; }

NPUPORT_CANN_API Status aclrtSetStreamFailureMode(void* stream, uint64_t /*mode*/) {
  return check_stream(stream);
}

NPUPORT_CANN_API Status aclrtSetStreamOverflowSwitch(void* stream, uint32_t /*on*/) {
  return check_stream(stream);
}

NPUPORT_CANN_API Status aclrtSetStreamAttribute(void* stream, int32_t /*which*/, void* /*value*/) {
  return check_stream(stream);
}

/// A hint to the cache, such as a prefetch.
NPUPORT_CANN_API Status aclrtCmoAsync(void* /*address*/, size_t /*size*/, int32_t /*kind*/,
                                      void* stream) {
  return check_stream(stream);
}

/// CANN's log files, which the emulator does not keep.
NPUPORT_CANN_API void aclAppLog() {}

/// The profiler calls back when it starts, which it never does here.
NPUPORT_CANN_API Status MsprofRegisterCallback() { return Status::ok; }

/// torch_npu sets HCCL's determinism in every program, distributed or not.
NPUPORT_CANN_API Status HcclSetConfig() { return Status::ok; }

}  // namespace npuport::runtime
